//! Adds up the thread numbers of one warp, with the newest kernel that the GPU can run.

use std::process::ExitCode;

include!(concat!(env!("OUT_DIR"), "/kernels.info.rs"));

unsafe extern "C" {
    safe fn compute_capability(major: &mut i32, minor: &mut i32) -> bool;
    safe fn sum_by_shuffle() -> i32;
    #[cfg(has_redux)]
    safe fn sum_by_redux() -> i32;
}

#[cfg_attr(not(has_redux), allow(unused_variables))]
fn sum(major: i32, minor: i32) -> i32 {
    #[cfg(has_redux)]
    if cuda_groups::HAS_REDUX.runs_on(major, minor) {
        return sum_by_redux();
    }
    sum_by_shuffle()
}

fn main() -> ExitCode {
    let (mut major, mut minor) = (0, 0);
    if !compute_capability(&mut major, &mut minor) {
        println!("there is no GPU, so no kernel ran");
        let is_required = std::env::var("REQUIRE_GPU").is_ok_and(|value| value == "1");
        return ExitCode::from(u8::from(is_required));
    }
    assert_eq!(sum(major, minor), (0..32).sum::<i32>());
    println!("a GPU of {major}.{minor} added up one warp");
    ExitCode::SUCCESS
}
