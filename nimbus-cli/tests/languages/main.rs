//! `nb codegen`, `nb fixtures` and `nb verify`, on the catalog of this binary's own contracts.

mod codegen;
mod contracts;
mod fixtures;
#[path = "../support/folder.rs"]
mod folder;
mod round_trip;
mod verify;

use std::collections::BTreeMap;
use std::path::Path;

use folder::{Folder, Run};
use nimbus_core::catalog::Catalog;

const PAGE: &str = include_str!("../../../docs/other-languages.md");

impl Folder {
    fn with_catalog(catalog: &Catalog) -> Self {
        let folder = Self::new();
        folder.write("catalog.json", catalog.to_json());
        folder
    }

    fn with_contracts() -> Self {
        Self::with_catalog(&Catalog::collect())
    }

    /// Runs `nb` on the folder's `catalog.json`.
    fn on_catalog(&self, arguments: &str) -> Run {
        self.nb(&format!(
            "{arguments} --no-workspace --catalog catalog.json"
        ))
    }

    /// The text of every file under `name`, by its path from there.
    fn files(&self, name: &str) -> BTreeMap<String, String> {
        let mut files = BTreeMap::new();
        for entry in self.path(name).read_dir().unwrap() {
            let own = entry.unwrap().file_name().into_string().unwrap();
            let path = format!("{name}/{own}");
            if self.path(&path).is_dir() {
                files.extend(
                    (self.files(&path).into_iter())
                        .map(|(inner, text)| (format!("{own}/{inner}"), text)),
                );
            } else {
                files.insert(own, self.read(&path));
            }
        }
        files
    }
}

fn source(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/languages")
        .join(name)
}
