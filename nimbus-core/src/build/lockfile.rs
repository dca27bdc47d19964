//! The dependency graph in `Cargo.lock`.
//!
//! A build script cannot ask Cargo for the whole graph: that may download packages and wait for
//! locks. Cargo writes the file one value to a line, so reading it needs no TOML parser in every
//! user's build.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// The workspace's lock file, which Cargo's `resolver.lockfile-path` can move. No stable command
/// tells where, and a Cargo that is too old for the setting passes over it.
pub(super) fn locate(root: &Path) -> PathBuf {
    let here = env::current_dir().unwrap_or_else(|_| root.to_owned());
    // A build script runs in its package's folder, and not where Cargo was started.
    let from_variable = env::var_os("CARGO_RESOLVER_LOCKFILE_PATH").into_iter();
    let from_variable = from_variable.flat_map(|path| [here.join(&path), root.join(&path)]);
    let home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(env::home_dir()?.join(".cargo")));
    let folders = here.ancestors().map(|each| each.join(".cargo")).chain(home);
    let from_files = folders.filter_map(|folder| {
        let read = |name| fs::read_to_string(folder.join(name));
        let config = read("config").or_else(|_| read("config.toml")).ok()?;
        Some(folder.parent()?.join(configured(&config)?))
    });
    let mut moved = from_variable.chain(from_files);
    (moved.find(|path| path.is_file())).unwrap_or_else(|| root.join("Cargo.lock"))
}

/// The value of `lockfile-path` in a configuration file.
fn configured(config: &str) -> Option<String> {
    let mut lines = config
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    lines.find_map(|line| {
        let value = line
            .split_once("lockfile-path")?
            .1
            .split_once('=')?
            .1
            .trim_start();
        match value.strip_prefix('\'') {
            Some(literal) => Some(literal.split_once('\'')?.0.to_owned()),
            // TOML's usual strings are JSON's.
            None => serde_json::Deserializer::from_str(value)
                .into_iter()
                .next()?
                .ok(),
        }
    })
}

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
    fn the_setting_is_read_in_each_spelling() {
        for config in [
            "[resolver]\r\n# lockfile-path = 'old'\r\nlockfile-path = 'a\\b' # why\r\n",
            r#"resolver.lockfile-path="a\\b""#,
            r#"resolver = { "lockfile-path" = "a\\b" }"#,
        ] {
            assert_eq!(
                super::configured(config).as_deref(),
                Some(r"a\b"),
                "{config}"
            );
        }
    }

    #[test]
    fn versions_and_sources_are_not_part_of_a_name() {
        let lockfile = "version = 4\r\n\r\n[[package]]\r\nname = \"a\"\r\nversion = \"1.0.0\"\r\n\
            dependencies = [\r\n \"b\",\r\n \"c 2.0.1 (git+file:///c#1f)\",\r\n]\r\n\r\n\
            [[package]]\r\nname = \"b\"\r\nchecksum = \"00\"\r\n";
        let edges: Vec<_> = super::edges(lockfile).collect();
        assert_eq!(edges, [("a", "b"), ("a", "c")]);
    }
}
