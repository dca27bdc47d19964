//! Each file in `fail/` makes one kind of mistake, and its `.stderr` is what a user then reads.
//! After a change of wording, run with `TRYBUILD=overwrite` and review the difference.

/// The compiler words its errors differently from one release to the next.
#[rustversion::attr(
    not(stable(1.95)),
    ignore = "needs Rust 1.95, which wrote the snapshots"
)]
#[test]
fn the_compiler_explains_each_mistake() {
    trybuild::TestCases::new().compile_fail("tests/fail/*.rs");
}

/// Apart from the mistakes, which trybuild can then check in one run of Cargo.
#[test]
fn correct_programs_compile_and_run() {
    trybuild::TestCases::new().pass("tests/pass/*.rs");
}

#[test]
fn no_snapshot_depends_on_the_source_of_the_standard_library() {
    let mut snapshots = 0;
    for entry in std::fs::read_dir("tests/fail").unwrap() {
        let path = entry.unwrap().path();
        if path
            .extension()
            .is_some_and(|extension| extension == "stderr")
        {
            let text = std::fs::read_to_string(&path).unwrap();
            assert!(!text.contains("$RUST"), "{}", path.display());
            snapshots += 1;
        }
    }
    assert!(snapshots > 0);
}
