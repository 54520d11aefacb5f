// docs/limits.md states each of these. Together they keep the process within KubeFed's 256 MiB.
export const MIB = 1024 * 1024;

/** A review carries two objects of up to 3 MiB each. */
export const MAX_BODY_BYTES = 8 * MIB;
/** Of all the bodies that are still arriving. Two of the largest fit, with room for small ones. */
export const MAX_ARRIVING_BYTES = 20 * MIB;
/** Of the reviews that wait for the cluster, as estimated once parsed. Only small ones may use the reserve. */
export const MAX_WAITING_BYTES = 36 * MIB;
export const WAITING_RESERVE_BYTES = 8 * MIB;
/** Of large replies, such as a patch that lists every feature gate, which their callers do not read. */
export const MAX_UNSENT_BYTES = 10 * MIB;
export const SMALL_BODY_BYTES = 64 * 1024;

/** For three API servers, each with the 200 writes in flight that it allows by default, and for probes. */
export const MAX_CONNECTIONS = 640;

export const TIMEOUTS = {
  handshakeMs: 10_000,
  /** The longest timeout that a webhook can be registered with. */
  requestMs: 30_000,
  /** Above Go's 90 s, so that the API server closes first: it does not retry a POST after a reset. */
  idleMs: 120_000,
  /** For bytes that are already on their way when a connection is to be closed. */
  lingerMs: 500,
  /** With a shutdown delay of 10 s, still within a pod's default grace period of 30 s. */
  drainMs: 15_000,
};
export type Timeouts = typeof TIMEOUTS;
