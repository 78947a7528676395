//! The table of spellings is run against a real toolkit by the end-to-end tests.

use super::resolve::Resolved;
use super::*;
use proptest::prelude::*;

fn cuda_13() -> Supported {
    let names = "75 80 86 87 88 89 90 90a 100 100a 100f 103 103a 103f 110 120 120a 120f 121";
    Supported {
        release: "13.0".into(),
        whereabouts: "/usr/local/cuda (found on PATH)".into(),
        archs: names.split(' ').filter_map(Arch::parse).collect(),
    }
}

fn resolve_on(gpus: &[u32], text: &str, unsupported: Unsupported) -> Result<Resolved> {
    let spec: ArchSpec = text.parse()?;
    spec.resolve_with(&cuda_13(), &|| gpus.to_vec(), unsupported)
}

fn archs(text: &str) -> Archs {
    resolve_on(&[], text, Unsupported::Refuse).unwrap().archs
}

#[test]
fn an_error_says_what_why_and_what_to_do() {
    let error = resolve_on(&[], "8.0 7.0", Unsupported::Refuse).unwrap_err();
    expect_test::expect![[r#"
        error: CUDA_ARCHS asks for "7.0" (sm_70), which CUDA 13.0 no longer supports
          toolkit: /usr/local/cuda (found on PATH)
          it supports: 75 80 86 87 88 89 90 100 103 110 120 121
          help: remove 70, or point CUDA_HOME at a CUDA 12 toolkit"#]]
    .assert_eq(&error.to_string());
}

#[test]
fn native_covers_every_gpu_and_gives_ptx_to_one_that_is_too_new() {
    let native = |gpus| resolve_on(gpus, "native", Unsupported::Refuse);
    assert_eq!(native(&[89, 75]).unwrap().archs.to_string(), "sm_75 sm_89 compute_89");
    assert_eq!(native(&[86, 130]).unwrap().archs.to_string(), "sm_86 compute_121");
    assert!(native(&[61]).unwrap_err().message().contains("no longer supports"));
}

#[test]
fn a_projects_list_drops_what_the_toolkit_lacks() {
    let resolved = resolve_on(&[], "61 80 130", Unsupported::Drop).unwrap();
    assert_eq!(resolved.archs.to_string(), "sm_80 compute_80");
    assert_eq!(resolved.dropped.len(), 2);
}

#[test]
fn all_takes_its_ptx_from_the_highest_major_as_nvcc_does() {
    assert_eq!(archs("all").ptx(), [Arch::plain(120)]);
    assert_eq!(archs("all").sass().len(), 12);
}

#[test]
fn malformed_flags_are_refused_by_name() {
    for (text, named) in [
        ("-gencode", "-gencode"),
        ("-gencode arch=compute_80", "arch=compute_80"),
        ("-code=sm_80", "-code=sm_80"),
        ("-arch=sm_80 -code=sm_80", "sm_80"),
        ("-gencode arch=compute_80,code=compute_90", "compute_90"),
        ("-gencode arch=compute_90a,code=sm_100", "compute_90a"),
        ("-gencode arch=compute_70,code=sm_80", "compute_70"),
        ("compute_80-real", "compute_80-real"),
    ] {
        let error = resolve_on(&[], text, Unsupported::Refuse).unwrap_err();
        assert!(error.message().contains(named), "{text}: {error}");
    }
}

#[test]
fn a_group_gets_only_what_serves_the_build() {
    let group = |own, build| archs(own).serving(&archs(build), false).to_string();
    assert_eq!(group("90a", "80,90"), "sm_90a");
    assert_eq!(group("90a", "80,100"), "");
    assert_eq!(group("100f,120f", "103"), "sm_100f");
    assert_eq!(group("80", "90"), "compute_80");
    assert_eq!(archs("80").serving(&archs("90"), true).to_string(), "sm_90 compute_80");

    let for_orin = archs("80,90").serving(&archs("87"), false);
    assert_eq!(for_orin.nvcc_flags(), ["-gencode=arch=compute_80,code=sm_87"]);
    assert_eq!(group("87-real", "89"), "");
}

#[test]
fn a_jetson_shares_no_machine_code_and_no_family() {
    let arch = |text| Arch::parse(text).unwrap();
    let pairs = [("50", 53), ("60", 62), ("70", 72), ("80", 87), ("86", 88), ("87", 89)];
    for (code, gpu) in pairs.into_iter().chain([("100", 101), ("101", 103)]) {
        assert!(!arch(code).sass_runs_on(gpu) && arch(code).ptx_runs_on(gpu), "{code} {gpu}");
    }
    assert!(!arch("100f").ptx_runs_on(101) && arch("100f").sass_runs_on(103));
    assert_eq!(
        format!("{:?}", archs("80+PTX,87").gpu_ranges()),
        r#"[("sm_87", 87, 87), ("sm_80", 80, 86), ("sm_80", 89, 89), ("compute_80", 80, 4294967295)]"#
    );
}

#[test]
fn a_minimum_also_raises_the_virtual_architecture() {
    let raised = archs("-arch=compute_75 -code=sm_75,sm_86").starting_at(80);
    assert_eq!(raised.nvcc_flags(), ["-gencode=arch=compute_86,code=sm_86"]);
}

#[test]
fn refuses_what_is_too_long() {
    let error = "80,".repeat(parse::MAX_LENGTH).parse::<ArchSpec>().unwrap_err();
    assert!(error.message().contains("limit"));
}

fn any_list() -> impl Strategy<Value = String> {
    let entry = "(75|8\\.0|sm_86|89|90a|100f|Hopper|all-major)(|-real|-virtual|\\+PTX)";
    prop::collection::vec(entry, 1..6).prop_map(|entries| entries.join(";"))
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn both_spellings_of_a_result_mean_that_result(text in any_list()) {
        let Ok(Resolved { archs: first, .. }) = resolve_on(&[], &text, Unsupported::Refuse) else {
            prop_assert!(text.contains("100f") && text.contains("all-major"));
            return Ok(());
        };
        prop_assert_eq!(&archs(&first.nvcc_flags().join(" ")), &first);
        // In CMake a list of bare entries gives PTX for each, which here takes one `-real`.
        let cmake = first.cmake_list();
        let marked = format!("{cmake};{}-real", first.sass().first().unwrap_or(&Arch::plain(75)));
        prop_assert_eq!(&archs(if first.sass.is_empty() { &cmake } else { &marked }), &first);
    }

    #[test]
    fn any_text_gives_known_images_or_an_error_that_names_the_variable(
        text in "(-gencode|-arch|code|=|sm_|compute_|[0-9]{1,12}|[.af,; \\[é]|\\+ptx){0,8}"
    ) {
        match resolve_on(&[], &text, Unsupported::Refuse) {
            Ok(resolved) => prop_assert!(resolved.archs.all().is_subset(&cuda_13().archs)),
            Err(error) => prop_assert!(error.message().starts_with("CUDA_ARCHS")),
        }
    }
}
