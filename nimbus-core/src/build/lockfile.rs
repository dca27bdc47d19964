//! The dependency graph in `Cargo.lock`.
//!
//! A build script cannot ask Cargo for the whole graph: that may download packages and wait for
//! locks. Cargo writes the file one value to a line, so reading it needs no TOML parser in every
//! user's build.

/// Each package's name, with the name of each of its dependencies.
pub(super) fn edges(lockfile: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut package = "";
    lockfile.lines().filter_map(move |line| {
        let line = line.trim();
        if let Some(name) = line.strip_prefix("name = ") {
            package = name.trim_matches('"');
        }
        // `"serde",` or, where there are several versions, `"syn 2.0.1",`.
        let dependency = line.strip_prefix('"')?.split([' ', '"']).next()?;
        Some((package, dependency))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn versions_and_sources_are_not_part_of_a_name() {
        let lockfile = "version = 4\r\n\r\n[[package]]\r\nname = \"a\"\r\nversion = \"1.0.0\"\r\n\
            dependencies = [\r\n \"b\",\r\n \"c 2.0.1 (git+file:///c#1f)\",\r\n]\r\n\r\n\
            [[package]]\r\nname = \"b\"\r\nchecksum = \"00\"\r\n";
        let edges: Vec<_> = super::edges(lockfile).collect();
        assert_eq!(edges, [("a", "b"), ("a", "c")]);
    }
}
