//! nvcc's `--keep` and `--keep-dir`.

use crate::support::Project;

#[test]
fn kept_files_are_there_for_each_source_of_one_name_in_every_build() {
    let mut project = Project::new(&[
        ("a/k.cu", "extern \"C\" __global__ void first() {}"),
        ("b/k.cu", "extern \"C\" __global__ void second() {}"),
    ]);
    project.set("NVCC_APPEND_FLAGS", "--keep --keep-dir kept/here");
    let folder = project.root.join("kept/here");
    // The second build would find all in the cache.
    for goal in ["compile=k", "compile=k", "compile_fatbins=k"] {
        project.call(&["file=a/k.cu", "file=b/k.cu", goal]).ok();
        let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        let ptx = files.filter(|file| file.extension().unwrap() == "ptx");
        let texts: Vec<_> = ptx.map(|file| std::fs::read_to_string(file).unwrap()).collect();
        for entry in [".entry first", ".entry second"] {
            assert_eq!(texts.iter().filter(|text| text.contains(entry)).count(), 1, "{goal}");
        }
        std::fs::remove_dir_all(&folder).unwrap();
    }
    let warnings =
        project.set("NVCC_APPEND_FLAGS", "-keep").build(&["file=a/k.cu"]).ok().warnings();
    let (_, folder) = warnings.lines().find_map(|line| line.split_once("are kept in ")).unwrap();
    assert!(std::fs::read_dir(folder).unwrap().count() > 5);
}

#[test]
fn the_users_files_beside_objects_and_kept_files_stay() {
    let mut project = Project::new(&[("k.cu", "__global__ void k() {}"), ("c.c", "int c;")]);
    project.build(&["file=c.c"]).ok();
    let objects = project.out_dir.join("nvcc-build/k/obj");
    let theirs = [objects.join("mine.o"), objects.join("notes/a"), project.root.join("kept/k.ptx")];
    theirs.iter().for_each(|file| project.write(file, "mine"));
    project.set("NVCC_APPEND_FLAGS", "--keep --keep-dir kept").build(&["file=k.cu"]).ok();
    theirs.iter().for_each(|file| assert_eq!(project.read(file), "mine"));
}
