//! cicc starts beside cudafe++ with a guess at the module id, and a wrong guess changes no result.

use crate::support::Project;

/// The names in an unnamed namespace hold the module id.
const SOURCE: &str = "int first() { return 1; }\n\
    namespace {\n__global__ void k(int *out)\n{\n    *out = 7;\n}\n}\n\
    void launch() { k<<<1, 1>>>(0); }\n";

/// Builds, compares with plain nvcc, and returns the number of runs of cicc.
fn runs_of_cicc(project: &Project) -> usize {
    let built = project.call(&["file=k.cu", "compile_objects=k"]).ok();
    assert!(!built.warnings().contains("cannot be verified"));
    project.steps_run().iter().filter(|step| step.starts_with("cicc")).count()
}

fn cicc_starts_before_cudafe_ends(project: &Project) -> bool {
    let record = project.record("k.cu");
    let time = |name: &str, field: &str| {
        let mut steps = record["steps"].as_array().unwrap().iter();
        steps.find(|step| step["name"] == name).unwrap()[field].as_f64().unwrap()
    };
    time("cicc compute_80", "start") < time("cudafe++", "start") + time("cudafe++", "seconds")
}

#[test]
fn cicc_runs_beside_cudafe_and_again_if_the_id_is_another() {
    let mut project = Project::new(&[("k.cu", SOURCE)]);
    // One text takes longer, so that the order of the steps is certain.
    let slow = r#"case "$SLOW $* " in
        device*-D__CUDA_ARCH__=*" -E "*k.cu*) sleep 5;;
        device* | *-D__CUDA_ARCH__=*) ;;
        *" -E "*k.cu*) sleep 1;;
    esac; exec g++ "$@""#;
    project.set("CXX", project.program("c++", slow)).set("NVCC_BUILD_VERIFY", "1");
    project.set("NVCC_BUILD_FINGERPRINT", "off").set("NVCC_BUILD_MEMORY", "64G");
    assert_eq!(runs_of_cicc(&project), 1);
    assert!(cicc_starts_before_cudafe_ends(&project));
    project.edit("k.cu", "= 7", "= 8");
    assert_eq!(runs_of_cicc(&project), 1);
    assert!(cicc_starts_before_cudafe_ends(&project));

    // First the last id is wrong, and then, with no cache, the one that cicc makes.
    project.edit("k.cu", "int first", "#ifndef __CUDA_ARCH__\nvoid host() {}\n#endif\nlong first");
    assert_eq!(runs_of_cicc(&project), 2);
    project.set("NVCC_BUILD_CACHE_DIR", project.outside("empty"));
    assert_eq!(runs_of_cicc(&project), 2);

    // Now cicc starts only when cudafe++ has ended. It is stopped once it has written its id.
    project.set("NVCC_BUILD_CACHE_DIR", project.outside("also empty"));
    let long = "_Pragma(\"unroll\") for (int i = 0; i < 999; i++) out[i] = out[out[i]] / 3;";
    project.edit("k.cu", "*out = 8;", long);
    project.set("CUDA_ARCHS", "80-virtual");
    project.set("SLOW", "device").unset("NVCC_BUILD_VERIFY");
    assert_eq!(runs_of_cicc(&project), 2);
    assert!(project.record("k.cu")["steps"].to_string().contains("failed"));
}

#[test]
fn a_fingerprint_outlives_a_kernel_of_three_lines_and_a_new_id() {
    let kernel = "static __global__ void k(int *out)\n{\n    *out = 7;\n}\n";
    let source = format!("{kernel}void launch() {{ k<<<1, 1>>>(0); }}\n");
    let mut project = Project::new(&[("k.cu", &source)]);
    project.set("NVCC_BUILD_FINGERPRINT", "always");
    assert_eq!(runs_of_cicc(&project), 1);
    project.write("k.cu", format!("void first() {{}}\n{source}"));
    assert_eq!(runs_of_cicc(project.set("NVCC_BUILD_VERIFY", "1")), 0);
}
