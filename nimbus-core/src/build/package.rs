//! What `cargo metadata` says of one package.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

#[doc(hidden)]
#[derive(Debug, Deserialize)]
pub struct Package {
    pub id: String,
    pub name: String,
    pub manifest_path: PathBuf,
    pub targets: Vec<Target>,
    pub(super) dependencies: Vec<Dependency>,
    #[serde(default)]
    pub(super) metadata: Value,
}

#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Target {
    pub name: String,
    pub kind: Vec<String>,
    #[serde(default, rename = "required-features")]
    pub required_features: Vec<String>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Dependency {
    pub name: String,
    /// `None` for a normal dependency.
    pub kind: Option<DependencyKind>,
    pub rename: Option<String>,
    pub optional: bool,
    /// The platforms that it is limited to.
    pub target: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum DependencyKind {
    Dev,
    Build,
}

impl Package {
    /// The library that other Rust crates can link.
    pub fn library(&self) -> Option<&Target> {
        let mut targets = self.targets.iter();
        targets.find(|each| each.is_any(&["lib", "rlib", "dylib"]))
    }

    /// Whether its binaries can name that package's library in every build.
    pub fn can_name(&self, package: &str) -> bool {
        let mut listed = self
            .normal_dependencies()
            .filter(|each| each.is_unconditional());
        self.name == package || listed.any(|each| each.name == package)
    }

    pub(super) fn normal_dependencies(&self) -> impl Iterator<Item = &Dependency> {
        self.dependencies.iter().filter(|each| each.kind.is_none())
    }
}

impl Dependency {
    pub(super) fn is_unconditional(&self) -> bool {
        !self.optional && self.target.is_none()
    }
}

impl Target {
    pub fn is_binary(&self) -> bool {
        self.is_any(&["bin"])
    }

    pub fn is_library(&self) -> bool {
        self.is_any(&["lib", "rlib", "dylib", "cdylib", "staticlib"])
    }

    fn is_any(&self, kinds: &[&str]) -> bool {
        self.kind.iter().any(|kind| kinds.contains(&kind.as_str()))
    }
}
