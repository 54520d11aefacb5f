/** The API server's default --request-timeout: an admitted write is stored within it, or never. */
export const WRITE_WINDOW_MS = 60_000;

/** An older index never says "free". A healthy one is 10 s old at most, and one whose watch died, 15 s. */
export const MAX_INDEX_AGE_MS = 30_000;

// For lag that an index's age cannot show, such as that of the API server's own watch cache.
const MARGIN_MS = 30_000;

/** By the end of this, every index that may say "free" has seen the write. It is part of the stored format. */
export const CLAIM_LIFETIME_MS = WRITE_WINDOW_MS + MAX_INDEX_AGE_MS + MARGIN_MS;

/** Callers are not authenticated, so all that they can make us store or wait for is bounded. */
export const MAX_CLAIMS = 10_000;
export const MAX_HOLDS_PER_CLAIM = 32;
export const MAX_HOLDS_PER_USER = 8;
export const MAX_WAITING_REVIEWS = 256;

/** No API call of a review goes on past this, which fits the shortest webhook timeout in use, 10 s. */
export const REVIEW_BUDGET_MS = 8000;

/** Leaves time to try again, on a new connection, when the first has died silently. */
export const CALL_TIMEOUT_MS = REVIEW_BUDGET_MS / 2;

/** How long a review waits for a rival's write to be stored, or for the index to catch up. */
export const PATIENCE_MS = 2000;
