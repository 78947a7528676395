mod harness;

use std::process::Command;

// Not through the cmake crate, which configures again on every run.
fn main() {
    harness::timed(|| {
        println!("cargo::rerun-if-changed=kernels");
        let out_dir = harness::out_dir();
        let archs: Vec<_> = harness::archs().iter().map(|arch| format!("{arch}-real")).collect();
        let (archs, configured) = (archs.join(";"), out_dir.join("configured-archs"));
        if std::fs::read_to_string(&configured).ok().as_ref() != Some(&archs) {
            let (profile, common) = (harness::profile_flags().join(" "), harness::FLAGS.join(" "));
            let flags = format!("{profile} --threads={} {common}", harness::jobs());
            run(Command::new(std::env::var_os("CMAKE").unwrap_or("cmake".into()))
                .args(["-G", "Ninja", "-S", ".", "-B"])
                .arg(&out_dir)
                .arg(format!("-DCMAKE_CUDA_ARCHITECTURES={archs}"))
                .arg(format!("-DCMAKE_CUDA_FLAGS={flags}")));
            std::fs::write(configured, archs).unwrap();
        }
        run(Command::new("ninja").arg(format!("-j{}", harness::jobs())).current_dir(&out_dir));
        println!("cargo::rustc-link-search={}", out_dir.display());
        println!("cargo::rustc-link-lib=static=kernels");
    });
}

fn run(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?} failed");
}
