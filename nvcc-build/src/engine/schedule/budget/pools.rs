//! How much memory is free, on the machine and in each cgroup that limits this process.

use crate::base::collections::{Gather, PushAll};
use crate::base::{Stamp, os};
use std::path::Path;

/// Memory that several builds may draw on.
pub(super) struct Pool {
    /// One word, and the same in every process that draws on it.
    pub(super) name: String,
    pub(super) free: u64,
}

struct CgroupFiles {
    mount: &'static str,
    /// Past `memory.high` nothing is killed, but all in the cgroup slow to a crawl.
    limits: &'static [&'static str],
    usage: &'static str,
    /// The rows of `memory.stat` that count page cache, which the kernel can drop.
    reclaimable: [&'static str; 2],
}

const CGROUP_V1: CgroupFiles = CgroupFiles {
    mount: "sys/fs/cgroup/memory",
    limits: &["memory.limit_in_bytes"],
    usage: "memory.usage_in_bytes",
    reclaimable: ["total_inactive_file", "total_active_file"],
};

const CGROUP_V2: CgroupFiles = CgroupFiles {
    mount: "sys/fs/cgroup",
    limits: &["memory.max", "memory.high"],
    usage: "memory.current",
    reclaimable: ["inactive_file", "active_file"],
};

/// cgroup v1 spells "no limit" as a number just below 2^63.
const NO_LIMIT: u64 = 1 << 62;

/// Each pool lies within the next, and the last is the machine.
pub(super) fn of_this_process() -> Vec<Pool> {
    below(Path::new("/"))
}

fn below(root: &Path) -> Vec<Pool> {
    let mut pools = Vec::new();
    for line in read(&root.join("proc/self/cgroup")).lines() {
        let (files, group) = match line.splitn(3, ':').into_vec()[..] {
            [_, "", group] => (CGROUP_V2, group),
            [_, names, group] if names.split(',').any(|name| name == "memory") => {
                (CGROUP_V1, group)
            }
            _ => continue,
        };
        // Every ancestor limits too, and in a container only the top one is mounted.
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        let mount = root.join(files.mount);
        pools.push_all(groups.filter_map(|group| cgroup(&mount.join(group), &files)));
    }
    let machine = row(&read(&root.join("proc/meminfo")), "MemAvailable:").map(|kib| kib * 1024);
    let free = machine.or_else(os::available_memory).unwrap_or(u64::MAX);
    pools.push(Pool { name: "machine".into(), free });
    pools
}

fn cgroup(folder: &Path, files: &CgroupFiles) -> Option<Pool> {
    let number = |name: &&str| read(&folder.join(name)).trim().parse::<u64>().ok();
    let limit = files.limits.iter().filter_map(number).min().filter(|&limit| limit < NO_LIMIT)?;
    let statistics = read(&folder.join("memory.stat"));
    let reclaimable = files.reclaimable.iter().filter_map(|name| row(&statistics, name)).sum();
    let used = number(&files.usage).unwrap_or(0).saturating_sub(reclaimable);
    // Each container sees its own cgroup under the same path, but with another inode.
    let name = format!("cgroup-{}", Stamp::of(folder)?.inode);
    Some(Pool { name, free: limit.saturating_sub(used) })
}

fn read(file: &Path) -> String {
    std::fs::read_to_string(file).unwrap_or_default()
}

fn row(table: &str, name: &str) -> Option<u64> {
    let line = table.lines().find(|line| line.starts_with(name))?;
    line.split_whitespace().nth(1)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn free_with(files: &[(&str, &str)]) -> Vec<u64> {
        let root = tempfile::tempdir().unwrap();
        let machine = ("proc/meminfo", "MemTotal: 64 kB\nMemAvailable: 8 kB\n");
        for (name, contents) in files.iter().chain([&machine]) {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, contents).unwrap();
        }
        below(root.path()).iter().map(|pool| pool.free).collect()
    }

    #[test]
    fn each_cgroup_with_a_limit_is_a_pool_within_the_machine() {
        assert_eq!(free_with(&[]), [8192]);
        let v2 = [
            ("proc/self/cgroup", "0::/a/b\n"),
            ("sys/fs/cgroup/a/b/memory.max", "max\n"),
            ("sys/fs/cgroup/a/memory.max", "5000\n"),
            ("sys/fs/cgroup/a/memory.current", "3000\n"),
            ("sys/fs/cgroup/a/memory.stat", "anon 1\ninactive_file 1000\nactive_file 200\n"),
        ];
        assert_eq!(free_with(&v2), [3200, 8192]);
        let with_high = |file, bytes| free_with(&[&v2[..], &[(file, bytes)]].concat());
        assert_eq!(with_high("sys/fs/cgroup/a/b/memory.high", "700\n"), [700, 3200, 8192]);
        assert_eq!(with_high("sys/fs/cgroup/a/memory.high", "4000\n"), [2200, 8192]);
        assert_eq!(with_high("sys/fs/cgroup/a/memory.high", "6000\n"), [3200, 8192]);
        let v1_in_a_container = [
            ("proc/self/cgroup", "3:cpu:/x\n4:memory:/docker/1\n"),
            ("sys/fs/cgroup/memory/docker/memory.limit_in_bytes", "9223372036854771712\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n"),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "500\n"),
        ];
        assert_eq!(free_with(&v1_in_a_container), [3500, 8192]);
    }
}
