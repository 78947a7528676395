//! How much memory the compilers may use together.

use crate::base::size::size_from;
use crate::base::{Cargo, Result};
use std::path::Path;

/// `NVCC_BUILD_MEMORY`, or what the machine and its cgroups have free, or no limit.
pub(crate) fn budget(cargo: &Cargo) -> Result<u64> {
    let set = size_from(cargo, "NVCC_BUILD_MEMORY")?;
    Ok(set.or_else(|| available(Path::new("/"))).unwrap_or(u64::MAX))
}

struct CgroupFiles {
    mount: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The row of `memory.stat` that counts page cache which the kernel can drop.
    reclaimable: &'static str,
}

const CGROUP_V1: CgroupFiles = CgroupFiles {
    mount: "sys/fs/cgroup/memory",
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    reclaimable: "total_inactive_file",
};

const CGROUP_V2: CgroupFiles = CgroupFiles {
    mount: "sys/fs/cgroup",
    limit: "memory.max",
    usage: "memory.current",
    reclaimable: "inactive_file",
};

fn available(root: &Path) -> Option<u64> {
    let machine = row(&root.join("proc/meminfo"), "MemAvailable:").map(|kib| kib * 1024);
    let memberships = std::fs::read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
    let mut limits = Vec::from_iter(machine);
    for line in memberships.lines() {
        let (files, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => (CGROUP_V2, group),
            [_, names, group] if names.split(',').any(|name| name == "memory") => {
                (CGROUP_V1, group)
            }
            _ => continue,
        };
        // Every ancestor limits too, and in a container only the top one is mounted.
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        let mount = root.join(files.mount);
        limits.extend(groups.filter_map(|group| room_in(&mount.join(group), &files)));
    }
    limits.into_iter().min()
}

fn room_in(group: &Path, files: &CgroupFiles) -> Option<u64> {
    let number = |name| std::fs::read_to_string(group.join(name)).ok()?.trim().parse().ok();
    let limit: u64 = number(files.limit)?;
    let reclaimable = row(&group.join("memory.stat"), files.reclaimable).unwrap_or(0);
    let used = number(files.usage).unwrap_or(0).saturating_sub(reclaimable);
    Some(limit.saturating_sub(used))
}

fn row(table: &Path, name: &str) -> Option<u64> {
    let text = std::fs::read_to_string(table).ok()?;
    text.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        (words.next()? == name).then(|| words.next()?.parse().ok())?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn available_with(files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        let machine = ("proc/meminfo", "MemTotal: 64 kB\nMemAvailable: 8 kB\n");
        for (name, contents) in files.iter().chain([&machine]) {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, contents).unwrap();
        }
        available(root.path())
    }

    #[test]
    fn the_tightest_of_the_machine_and_all_cgroups_counts() {
        assert_eq!(available_with(&[]), Some(8192));
        let v2 = [
            ("proc/self/cgroup", "0::/a/b\n"),
            ("sys/fs/cgroup/a/b/memory.max", "max\n"),
            ("sys/fs/cgroup/a/memory.max", "5000\n"),
            ("sys/fs/cgroup/a/memory.current", "3000\n"),
            ("sys/fs/cgroup/a/memory.stat", "anon 1\ninactive_file 1000\n"),
        ];
        assert_eq!(available_with(&v2), Some(3000));
        let v1_in_a_container = [
            ("proc/self/cgroup", "3:cpu:/x\n4:memory:/docker/1\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n"),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "500\n"),
        ];
        assert_eq!(available_with(&v1_in_a_container), Some(3500));
    }
}
