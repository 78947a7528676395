use super::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

struct Machine {
    folder: tempfile::TempDir,
    free: Arc<AtomicU64>,
}

impl Machine {
    fn with(free: u64) -> Self {
        Self { folder: tempfile::tempdir().unwrap(), free: Arc::new(free.into()) }
    }

    fn build(&self) -> Budget {
        self.build_with(None, None)
    }

    fn build_with(&self, setting: Option<u64>, cgroup: Option<(&'static str, u64)>) -> Budget {
        let free = Arc::clone(&self.free);
        let pools = move || {
            let all = cgroup.into_iter().chain([("machine", free.load(SeqCst))]);
            all.map(|(name, free)| Pool { name: name.into(), free }).collect()
        };
        let read_pools = Box::new(pools);
        Budget { setting, read_pools, ..Budget::of_machine_with(0, self.folder.path()) }
    }

    fn ledger(&self) -> PathBuf {
        self.folder.path().join("ledger-v1")
    }
}

impl Budget {
    /// Starts a process, or queues for it.
    fn starts(&mut self, memory: u64) -> bool {
        self.read_ledger();
        let fits = self.fits(memory);
        self.take(if fits { memory } else { 0 });
        self.wanted = if fits { 0 } else { memory };
        self.write_ledger();
        fits
    }

    fn finish(&mut self) {
        self.held = 0;
        self.starts(0);
    }
}

#[test]
fn what_another_builds_compiler_uses_is_not_counted_twice() {
    let machine = Machine::with(100);
    let (mut first, mut second) = (machine.build(), machine.build());
    assert!(first.starts(50));
    machine.free.store(55, SeqCst);
    assert!(!second.starts(51) && second.starts(50));
}

#[test]
fn memory_that_other_programs_take_or_free_counts_at_once() {
    let machine = Machine::with(100);
    let mut build = machine.build();
    assert!(build.starts(20));
    machine.free.store(10, SeqCst);
    assert!(!build.starts(20));
    machine.free.store(200, SeqCst);
    assert!(build.starts(150));
}

#[test]
fn later_builds_leave_room_for_one_that_waits() {
    let machine = Machine::with(100);
    let [mut small, mut large, mut late] = [(); 3].map(|()| machine.build());
    assert!(small.starts(30) && !large.starts(80) && !late.starts(30));
    small.finish();
    assert!(!small.starts(30) && !late.starts(30) && large.starts(80));
    large.finish();
    assert!(!large.starts(80) && late.starts(30) && small.starts(30));
}

#[test]
fn builds_share_a_setting_if_it_is_the_same_and_the_machine_in_any_case() {
    let machine = Machine::with(100);
    let mut builds = [40, 40, 70, 1000].map(|setting| machine.build_with(Some(setting), None));
    assert!(builds[0].starts(30) && !builds[1].starts(30));
    builds[1].finish();
    assert!(!builds[2].starts(71) && builds[2].starts(70));
    assert!(!machine.build().starts(1) && builds[3].starts(500));
}

#[test]
fn a_cgroup_limits_those_in_it_and_takes_no_more_than_its_size_from_the_rest() {
    let machine = Machine::with(100);
    let mut builds = ["a", "a", "b", "c"].map(|name| machine.build_with(None, Some((name, 40))));
    assert!(builds[0].starts(u64::MAX) && builds[2].starts(30));
    assert!(!builds[3].starts(31) && builds[3].starts(29) && !builds[1].starts(1));
}

#[test]
fn a_build_that_died_or_fell_silent_loses_its_memory() {
    let machine = Machine::with(100);
    let [mut dead, mut suspended, mut last] = [(); 3].map(|()| machine.build());
    assert!(dead.starts(80) && !suspended.starts(80));
    drop(dead);
    assert!(suspended.starts(80) && !last.starts(80));

    let written = suspended.own.written;
    let text = std::fs::read_to_string(machine.ledger()).unwrap();
    let aged = text.replacen(&format!(" {written} "), &format!(" {} ", written - MEMORY_LAPSES), 1);
    std::fs::write(machine.ledger(), aged).unwrap();
    assert!(last.starts(80));
}

#[test]
fn damage_is_dropped_and_only_the_files_of_dead_builds_are_removed() {
    let machine = Machine::with(100);
    let [left, users] = [&ledger::new_name(), "notes"].map(|name| machine.folder.path().join(name));
    [&left, &users].iter().for_each(|file| std::fs::write(file, "").unwrap());
    let now = UNIX_EPOCH.elapsed().unwrap().as_millis();
    let damage = format!("build-\nnotes {now} 0 machine:100:90:0\n\0\u{feff} 1\r\nbuild-");
    std::fs::write(machine.ledger(), damage).unwrap();
    let mut build = machine.build();
    assert!(build.starts(80) && !machine.build().starts(80));
    assert!(users.exists() && !left.exists());
}

#[test]
fn with_no_usable_folder_a_build_keeps_to_the_budget_alone_and_says_so() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut build = Budget::of_machine_with(100, file.path());
    assert!(build.starts(80) && !build.starts(80));
    assert!(build.complaint().unwrap().contains("NVCC_BUILD_MEMORY_DIR"));
}

#[test]
fn a_file_of_the_users_in_the_ledgers_place_is_left_alone() {
    let machine = Machine::with(100);
    std::fs::write(machine.ledger(), "rent 900\n").unwrap();
    let mut build = machine.build();
    assert!(build.starts(80) && build.complaint().unwrap().contains("is not nvcc-build's"));
    assert_eq!(std::fs::read_to_string(machine.ledger()).unwrap(), "rent 900\n");
}
