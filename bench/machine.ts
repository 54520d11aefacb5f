// What the benchmark asks of Linux: pinning, and a process's CPU time and memory.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';

function statusOf(pid: number, field: string) {
  return new RegExp(`^${field}:\\s*(\\S+)`, 'm').exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1];
}

function allowedCores() {
  return statusOf(process.pid, 'Cpus_allowed_list')
    .split(',')
    .flatMap((range) => {
      const [first, last = first] = range.split('-').map(Number);
      return Array.from({ length: last - first + 1 }, (_, index) => first + index);
    });
}

/** Keeps one core for the server under test, and moves this process and its later children to the others. */
export function reserveCore() {
  const [core, ...others] = allowedCores();
  if (!others.length)
    throw new Error('the benchmark needs two cores: one for the server and one for the load');
  execFileSync('taskset', ['--all-tasks', '--cpu-list', '--pid', others.join(), String(process.pid)]);
  return { core, machine: `${cpus()[0].model}, ${others.length + 1} cores, Node ${process.version}` };
}

/** Of all its threads. */
export function cpuSeconds(pid: number) {
  const nanoseconds = readdirSync(`/proc/${pid}/task`).map((task) =>
    parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8')),
  );
  return nanoseconds.reduce((sum, part) => sum + part) / 1e9;
}

export const peakMemoryMiB = (pid: number) => Number(statusOf(pid, 'VmHWM')) / 1024;

export const memoryMiB = (pid: number) => Number(statusOf(pid, 'VmRSS')) / 1024;

/** Makes a child of this process's memory cgroup, as a pod has. It needs cgroup v1 and the right to write there. */
export function memoryCgroup(limitMiB: number) {
  const own = /^\d+:memory:(.*)$/m.exec(readFileSync('/proc/self/cgroup', 'utf8'))?.[1];
  if (own === undefined) return undefined;
  const dir = `/sys/fs/cgroup/memory${own}/ks-admission-bench-${randomUUID()}`;
  try {
    mkdirSync(dir);
  } catch {
    return undefined;
  }
  writeFileSync(`${dir}/memory.limit_in_bytes`, String(limitMiB * 2 ** 20));
  return {
    /** Put before a command, it runs the command in the cgroup. */
    prefix: ['sh', '-c', 'echo $$ >"$0" && exec "$@"', `${dir}/cgroup.procs`],
    peakMiB: () => parseInt(readFileSync(`${dir}/memory.max_usage_in_bytes`, 'utf8')) / 2 ** 20,
    remove: () => rmdirSync(dir),
  };
}
