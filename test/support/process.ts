import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { ROOT, type Scope } from './cleanup.js';

export const PROGRAM = join(ROOT, 'dist', 'ks-admission.js');

export interface RunOptions {
  env?: Record<string, string | undefined>;
  cwd?: string;
  input?: string | Buffer;
  /** The Node that runs the built program, if not this one. */
  node?: string;
}

const running = new Set<{ kill(signal: NodeJS.Signals): unknown }>();
process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));

/** Without tap's loader, a proxy, or any way to the developer's own cluster. */
function cleanEnvironment() {
  const unwanted = /^(NODE_OPTIONS|_?TAP.*|KUBERNETES_.*|(HTTPS?|ALL|NO)_PROXY)$/i;
  const kept = Object.entries(process.env).filter(([name]) => !unwanted.test(name));
  return { ...Object.fromEntries(kept), KUBECONFIG: join(ROOT, 'test', 'no-such-kubeconfig') };
}

function launch(command: string, args: string[], { env, cwd, input }: RunOptions) {
  // Through env, since tap puts its loader back into the NODE_OPTIONS of whatever a test spawns.
  const options = env?.NODE_OPTIONS ? [`NODE_OPTIONS=${env.NODE_OPTIONS}`] : ['-u', 'NODE_OPTIONS'];
  const child = spawn('env', [...options, command, ...args], { cwd, env: { ...cleanEnvironment(), ...env } });
  running.add(child);
  const handle = {
    pid: child.pid as number,
    stdout: '',
    stderr: '',
    /** Undefined while it runs; null when a signal ended it. */
    code: undefined as number | null | undefined,
    exited: new Promise<number | null>((resolve) => {
      child.on('close', (code) => {
        running.delete(child);
        resolve((handle.code = code));
      });
    }),
    signal: (signal: NodeJS.Signals) => child.kill(signal),
    stop(signal: NodeJS.Signals = 'SIGTERM') {
      child.kill(signal);
      return handle.exited;
    },
    /** The complete JSON lines of its standard output. */
    logs: (): any[] =>
      handle.stdout
        .split('\n')
        .slice(0, -1)
        .filter((line) => line.startsWith('{'))
        .map((line) => JSON.parse(line)),
  };
  child.stdout.setEncoding('utf8').on('data', (text) => (handle.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (handle.stderr += text));
  child.stdin.on('error', () => undefined).end(input);
  return handle;
}

export type Process = ReturnType<typeof launch>;

/** Starts a process that is killed when the scope ends. */
export function start(scope: Scope, command: string, args: string[], options: RunOptions = {}) {
  const handle = launch(command, args, options);
  scope.teardown(() => handle.stop('SIGKILL'));
  return handle;
}

export async function run(command: string, args: string[], options: RunOptions = {}) {
  const handle = launch(command, args, options);
  const code = await handle.exited;
  return { code, stdout: handle.stdout, stderr: handle.stderr };
}

/** Runs a command that must succeed, and gives its output. */
export async function mustRun(command: string, args: string[], options: RunOptions = {}) {
  const { code, stdout, stderr } = await run(command, args, options);
  if (code !== 0) throw new Error(`${command} ${args.join(' ')} exited with ${code}: ${stderr}${stdout}`);
  return stdout;
}

/** Runs the built program to its end. */
export const cli = (args: string[], options?: RunOptions) =>
  run(options?.node ?? process.execPath, [PROGRAM, ...args], options);

export const startCli = (scope: Scope, args: string[], options?: RunOptions) =>
  start(scope, options?.node ?? process.execPath, [PROGRAM, ...args], options);
