export { serveMetrics } from './metrics.js';
