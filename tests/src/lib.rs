//! Has `cargo test` compile the Rust samples of the manual.

macro_rules! manual {
    ($($name:ident: $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../", $path))]
            mod $name {}
        )*

        #[test]
        fn each_page_is_listed_here_and_in_the_readme() {
            let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs")).unwrap();
            let pages = pages.map(|page| format!("docs/{}", page.unwrap().file_name().display()));
            for page in pages.filter(|page| page.ends_with(".md")) {
                assert!([$($path),*].contains(&&*page), "{page}");
                assert!(include_str!("../../README.md").contains(&page), "{page}");
            }
        }
    };
}

manual! {
    readme: "README.md",
    architectures: "docs/architectures.md",
    benchmarks: "docs/benchmarks.md",
    bindings: "docs/bindings.md",
    cache: "docs/cache.md",
    ci: "docs/ci.md",
    cli: "docs/cli.md",
    cmake: "docs/cmake.md",
    demo: "docs/demo.md",
    design: "docs/design.md",
    heavy_kernels: "docs/heavy-kernels.md",
    kernel_loop: "docs/kernel-loop.md",
    libraries: "docs/libraries.md",
    linking: "docs/linking.md",
    migrating: "docs/migrating.md",
    publishing: "docs/publishing.md",
    quick_start: "docs/quick-start.md",
    sccache: "docs/sccache.md",
    sharing: "docs/sharing.md",
    toolkits: "docs/toolkits.md",
    troubleshooting: "docs/troubleshooting.md",
    variables: "docs/variables.md",
}
