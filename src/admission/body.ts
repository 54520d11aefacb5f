export { parseBody } from '../k8s/json-body.js';
