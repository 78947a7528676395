//! What the steps of one build share: the cache, the slots, and the state of the inputs.

pub(crate) mod cache;
mod history;
pub(crate) mod inputs;
pub(crate) mod jobs;
pub(crate) mod memory;
mod progress;
mod task;

pub(crate) use history::History;
pub(crate) use task::{Made, Step, StepRecord, Task, Tracked};

use crate::base::cargo::Cargo;
use crate::base::error::{Error, Result};
use crate::base::fs::Lock;
use crate::base::process::Supervisor;
use crate::base::size::GIB;
use crate::base::{fs, home, os};
use crate::engine::cache::Cache;
use crate::engine::inputs::Inputs;
use crate::engine::jobs::Jobs;
use crate::plan::identity::Identity;
use crate::plan::{Config, identity};
use progress::Progress;
use std::time::Instant;

pub(crate) struct Session<'a> {
    pub(crate) config: &'a Config,
    pub(crate) cache: Cache,
    pub(crate) inputs: Inputs<'a>,
    pub(crate) jobs: Jobs,
    pub(crate) identity: Identity,
    pub(crate) progress: Progress,
    pub(crate) memory_budget: u64,
    pub(crate) started: Instant,
    /// `NVCC_BUILD_STEPS`, or else the builder's switch.
    pub(crate) steps_switch: Option<bool>,
    supervisor: Supervisor,
    /// Outside cargo nothing else keeps two builds out of one folder.
    _work_lock: Option<Lock>,
}

impl<'a> Session<'a> {
    pub(crate) fn open(cargo: &Cargo, config: &'a Config) -> Result<Self> {
        let started = Instant::now();
        let paths = &config.paths;
        let work_lock = Lock::acquire(&paths.work.join("lock"), || {}).ok();
        let private = |()| {
            os::create_private_dir(&paths.scratch)
                .map_err(|cause| Error::io("create", &paths.scratch, cause))
        };
        // In a shared temporary folder, someone else's folder of this name must not be emptied.
        if !paths.scratch.starts_with(&paths.work) {
            private(())?;
        }
        fs::remove(&paths.scratch).and_then(private)?;

        let cache = open_cache(cargo, config)?;
        let memory_budget = memory::budget(cargo)?;
        let identity = Identity::of(cargo, config, &cache)?;

        Ok(Self {
            inputs: Inputs::new(config, &identity::user_search_dirs(cargo)),
            jobs: Jobs::new(cargo, memory_budget),
            supervisor: Supervisor::new(cargo.in_build_script()),
            progress: Progress::open(cargo, &config.name),
            steps_switch: cargo.switch("NVCC_BUILD_STEPS")?.or(config.settings.steps),
            _work_lock: work_lock,
            config,
            cache,
            identity,
            memory_budget,
            started,
        })
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.cache.enforce_cap();
        // Under the output folder the response files stay, so that a reported command can be run.
        if !self.config.paths.scratch.starts_with(&self.config.paths.work) {
            let _ = fs::remove(&self.config.paths.scratch);
        }
    }
}

/// Without the shared cache a small one in the output folder still spares unchanged files.
fn open_cache(cargo: &Cargo, config: &Config) -> Result<Cache> {
    let cap = cache::size_cap(cargo)?;
    if cargo.switch("NVCC_BUILD_CACHE")? != Some(false)
        && let Some(home) = home::find(cargo)?
    {
        match Cache::open(&home, cap) {
            Ok(cache) => return Ok(cache),
            Err(cause) => cargo.warn(format!(
                "the cache in {} is not used: {cause}; NVCC_BUILD_CACHE_DIR moves it",
                home.display()
            )),
        }
    }
    let private = config.paths.work.join("cache");
    let open = || Cache::open(&private, GIB);
    // Whatever is wrong with it, it is ours to replace.
    let reopened = open().or_else(|_| std::fs::remove_dir_all(&private).and_then(|()| open()));
    reopened.map_err(|cause| Error::io("create", &private, cause))
}
