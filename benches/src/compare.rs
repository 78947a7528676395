//! Takes each contender through the scenarios, and checks what it builds.

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};

use crate::contender::Contender;
use crate::corpus::Corpus;
use crate::failures::Failures;
use crate::project::{Built, Project};
use crate::results::{Results, Sample, Store};
use crate::sccache::Sccache;
use crate::scenario::{ADDED_ARCH, HOST_EDIT_MARK, Scenario};
use crate::tool::Tool;
use crate::workbench::{Workbench, name_of, remove};
use crate::{images, report};

#[derive(Args)]
pub struct Who {
    /// Who builds [default: those that make nvcc's own code; for the heavy corpus, all]
    #[arg(short, long, value_delimiter = ',')]
    contenders: Vec<Contender>,
}

impl Who {
    pub fn contenders(&self, corpus: Corpus) -> Vec<Contender> {
        let mut contenders = chosen(&self.contenders);
        if self.contenders.is_empty() && corpus != Corpus::Heavy {
            contenders.retain(|contender| contender.is_exact());
        }
        contenders
    }
}

#[derive(Args)]
pub struct Selection {
    #[command(flatten)]
    who: Who,
    /// What is measured; cold always is, since the others start from it [default: all]
    #[arg(short, long, value_delimiter = ',')]
    scenarios: Vec<Scenario>,
    /// How many rounds; the tables show medians
    #[arg(short, long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    repetitions: u32,
    /// Add to the selected contenders' saved samples, in place of replacing them
    #[arg(long)]
    append: bool,
}

pub fn run(
    bench: &Workbench,
    corpus: Corpus,
    selection: &Selection,
    store: &mut Store,
    failures: &mut Failures,
) -> Result<()> {
    let contenders = selection.who.contenders(corpus);
    let sequences = sequences(bench, &selection.scenarios)?;
    let machine = bench.describe()?;
    if !selection.append {
        store.results.samples.retain(|sample| !contenders.contains(&sample.contender));
    }
    ensure!(
        store.results.samples.is_empty() || store.results.machine == machine,
        "the saved samples are from another setup ({}): run all contenders, without --append",
        store.results.machine
    );
    store.results.machine = machine;
    for _ in 0..selection.repetitions {
        for &contender in &contenders {
            for scenarios in &sequences {
                let trial = Trial::start(bench, corpus, contender);
                if let Some(trial) = failures.survive(contender.label(), trial) {
                    trial.go_through(scenarios, store, failures)?;
                }
            }
        }
    }
    Ok(())
}

/// The scenarios to measure, in lists of which each starts from fresh sources and empty caches.
fn sequences(bench: &Workbench, selected: &[Scenario]) -> Result<Vec<Vec<Scenario>>> {
    let has_cargo = bench.pack.is_none();
    ensure!(
        has_cargo || !selected.contains(&Scenario::FirstBuild),
        "first-build times cargo, which --packed does not run: leave one of the two out"
    );
    let mut sequences = Vec::new();
    let mut from_cold = chosen(selected);
    if has_cargo && from_cold.contains(&Scenario::FirstBuild) {
        sequences.push(vec![Scenario::FirstBuild]);
    }
    from_cold.retain(|scenario| ![Scenario::FirstBuild, Scenario::Cold].contains(scenario));
    from_cold.insert(0, Scenario::Cold);
    sequences.push(from_cold);
    Ok(sequences)
}

/// The selected values in their declared order, or all if none is selected.
fn chosen<T: ValueEnum + PartialEq>(selected: &[T]) -> Vec<T> {
    let all = T::value_variants().iter().cloned();
    all.filter(|value| selected.is_empty() || selected.contains(value)).collect()
}

/// One contender's way through the scenarios.
struct Trial<'a> {
    bench: &'a Workbench,
    corpus: Corpus,
    contender: Contender,
    home: Project<'a>,
    sccache: Option<Sccache>,
    is_host_edited: bool,
    code_changes: Vec<Scenario>,
    /// The fingerprint of the last build's machine code.
    code: String,
}

impl<'a> Trial<'a> {
    fn start(bench: &'a Workbench, corpus: Corpus, contender: Contender) -> Result<Self> {
        let home = Project::create(bench, contender.tool())?;
        corpus.copy_to(bench, &home.kernels())?;
        remove(&bench.cache(contender.cache()))?;
        if contender == Contender::Launched {
            bench.install_cli()?;
        }
        let sccache =
            (contender == Contender::CmakeSccache).then(|| Sccache::start(bench)).transpose()?;
        Ok(Self {
            bench,
            corpus,
            contender,
            home,
            sccache,
            is_host_edited: false,
            code_changes: Vec::new(),
            code: String::new(),
        })
    }

    fn go_through(
        mut self,
        scenarios: &[Scenario],
        store: &mut Store,
        failures: &mut Failures,
    ) -> Result<()> {
        for &scenario in scenarios {
            let part = format!("{}, {}", self.contender.label(), scenario.label());
            // After a failed build, the next scenario would be charged with the work left over.
            let Some(built) = failures.survive(&part, self.build(scenario)) else { break };
            failures.survive(&part, self.check_and_record(scenario, built, &mut store.results));
            store.save()?;
        }
        Ok(())
    }

    fn archs(&self, scenario: Scenario) -> Vec<u32> {
        let added = (scenario == Scenario::AddedArch).then_some(ADDED_ARCH);
        self.corpus.archs().iter().copied().chain(added).collect()
    }

    fn build(&mut self, scenario: Scenario) -> Result<Built> {
        let mut checkout = None;
        scenario.edit(&self.home.kernels(), &self.corpus.edited())?;
        self.code_changes.extend(scenario.changes_device_code().then_some(scenario));
        match scenario {
            Scenario::FirstBuild => self.home.empty_target_folder()?,
            Scenario::HostEdit => self.is_host_edited = true,
            Scenario::Clean => self.home.clean()?,
            Scenario::Checkout => checkout = Some(self.home.checkout()?),
            _ => {}
        }
        let project = checkout.as_ref().unwrap_or(&self.home);
        let mut command = project.build_command(&self.archs(scenario), self.contender.cache());
        command.envs(self.contender.variable(self.bench.jobs));
        if let Some(sccache) = &self.sccache {
            command.envs(sccache.variables.clone());
        }
        let built = project.build(&mut command, self.sccache.as_ref().map(Sccache::pid))?;
        eprintln!(
            "{:<22} {:<27} {:>7.2} s {:>7.2} CPU-s {:>5} MB",
            self.contender.label(),
            scenario.label(),
            built.usage.wall,
            built.usage.cpu,
            built.usage.peak_bytes / 1_000_000
        );
        Ok(built)
    }

    /// A build whose library is stale, or holds other code than was asked for, does not count.
    fn check_and_record(
        &mut self,
        scenario: Scenario,
        built: Built,
        results: &mut Results,
    ) -> Result<()> {
        let Built { usage, script, out_dir } = built;
        let contender = self.contender;
        let archive = match contender {
            Contender::Driven => out_dir.join("nvcc-build/kernels/cmake/build/libkernels.a"),
            _ => out_dir.join("libkernels.a"),
        };
        let has_mark = String::from_utf8_lossy(&std::fs::read(&archive)?).contains(HOST_EDIT_MARK);
        ensure!(has_mark == self.is_host_edited, "the host code is stale");
        let code = images::fingerprint(
            self.bench,
            &archive,
            self.corpus.file_count(),
            &self.archs(scenario),
        )?;

        ensure!(!scenario.changes_device_code() || code != self.code, "the device code is stale");
        self.code.clone_from(&code);

        if matches!(contender.tool(), Tool::NvccBuild | Tool::NvccBuildCmake) && script.is_some() {
            // The times of the steps tell why a figure is what it is.
            let name = format!("{}-{}.json", name_of(contender), name_of(scenario));
            let reports = self.bench.folder.join("reports");
            std::fs::create_dir_all(&reports)?;
            std::fs::copy(report::path(&out_dir), reports.join(name))?;
        }
        let code_changes = self.code_changes.clone();
        let sample = Sample { contender, scenario, usage, script, code, code_changes };
        if let Some(other) = results.disagreement(&sample) {
            bail!(
                "{} made other machine code: {}",
                other.contender.label(),
                other.scenario.label()
            );
        }
        results.samples.push(sample);
        Ok(())
    }
}
