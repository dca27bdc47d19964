//! What Cargo knows about a workspace.

use std::{
    collections::{BTreeSet, HashMap},
    env,
    path::{Path, PathBuf},
    process::Command,
};

use serde::Deserialize;
use serde_json::Value;

use super::{error::WorkspaceError, lockfile, package::Package, settings::Settings};
use crate::catalog::Location;

/// `nb` sets this to its own path while it is Cargo's `RUSTC_WORKSPACE_WRAPPER`.
pub const NB_WRAPPER: &str = "NIMBUS_NB_WRAPPER";

pub(super) const CORE: &str = "nimbus-core";

/// These declare no message, endpoint or handler.
const OUR_PACKAGES: &[&str] = &[
    CORE,
    "nimbus-cli",
    "nimbus-rabbitmq",
    "nimbus-resolver",
    "nimbus-servicebus",
    "nimbus-sqlx",
];

/// A Cargo workspace and its Nimbus settings.
#[doc(hidden)]
#[derive(Debug)]
pub struct Workspace {
    pub root: PathBuf,
    pub members: Vec<Package>,
    pub settings: Settings,
}

#[derive(Deserialize)]
struct Metadata {
    workspace_root: PathBuf,
    packages: Vec<Package>,
    #[serde(default)]
    metadata: Value,
}

/// The Cargo that started this process, or the one on the path.
#[doc(hidden)]
pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

impl Workspace {
    /// The workspace of a manifest, or of the current folder. It needs neither the network nor
    /// any of Cargo's locks, so it works inside a build.
    pub fn load(manifest: Option<&Path>) -> Result<Self, WorkspaceError> {
        let mut command = cargo();
        command.args([
            "metadata",
            "--format-version=1",
            "--no-deps",
            "--color=never",
        ]);
        if let Some(manifest) = manifest {
            command.arg("--manifest-path").arg(manifest);
        }
        let output = command.output().map_err(WorkspaceError::NoCargo)?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(WorkspaceError::Cargo(said.trim_end().to_owned()));
        }
        let metadata: Metadata =
            serde_json::from_slice(&output.stdout).map_err(WorkspaceError::Metadata)?;
        let mut workspace = Self {
            root: metadata.workspace_root,
            members: metadata.packages,
            settings: Settings::default(),
        };
        workspace.members.sort_by(|a, b| a.name.cmp(&b.name));
        workspace.settings = Settings::read(
            &workspace.manifest(),
            &workspace.members,
            &metadata.metadata,
        )?;
        Ok(workspace)
    }

    pub fn manifest(&self) -> PathBuf {
        self.root.join("Cargo.toml")
    }

    pub(super) fn lockfile(&self) -> PathBuf {
        lockfile::locate(&self.root)
    }

    pub fn member(&self, name: &str) -> Option<&Package> {
        self.members.iter().find(|each| each.name == name)
    }

    /// The packages, members or not, that may declare a part of the system: those that are not
    /// excluded and depend on `nimbus-core`. The dependency may be indirect, because any crate
    /// can re-export the attributes. `Cargo.lock` must be up to date.
    pub fn system(&self) -> Result<BTreeSet<String>, WorkspaceError> {
        let path = self.lockfile();
        let lockfile = std::fs::read_to_string(&path).map_err(|problem| {
            let hint =
                "if Cargo is told to keep it elsewhere, say where in CARGO_RESOLVER_LOCKFILE_PATH";
            WorkspaceError::file(&path, format_args!("{problem}; {hint}"))
        })?;
        // The lock file does not tell a member's dev-dependencies from its normal ones.
        let outside = lockfile::edges(&lockfile).filter(|(user, _)| self.member(user).is_none());
        let inside = self.members.iter().flat_map(|member| {
            let normal = member.normal_dependencies();
            normal.map(|each| (member.name.as_str(), each.name.as_str()))
        });
        let mut users: HashMap<&str, Vec<&str>> = HashMap::new();
        for (user, dependency) in outside.chain(inside) {
            users.entry(dependency).or_default().push(user);
        }
        let mut found = BTreeSet::new();
        let mut pending = vec![CORE];
        while let Some(name) = pending.pop() {
            let direct = users.get(name).into_iter().flatten();
            pending.extend(direct.filter(|&&user| found.insert(user)));
        }
        found.retain(|name| !self.excludes(name));
        Ok(found.into_iter().map(str::to_owned).collect())
    }

    pub(super) fn excludes(&self, name: &str) -> bool {
        let has_no_program_code = |member: &Package| {
            let mut targets = member.targets.iter();
            !targets.any(|each| each.is_library() || each.is_binary())
        };
        OUR_PACKAGES.contains(&name)
            || self.settings.exclude.contains(name)
            || self.member(name).is_some_and(has_no_program_code)
    }

    /// The members that `member` links, at any depth.
    pub(super) fn members_below<'a>(&'a self, member: &'a Package) -> BTreeSet<&'a str> {
        let mut found = BTreeSet::new();
        let mut pending = vec![member];
        while let Some(current) = pending.pop() {
            let direct = current.normal_dependencies();
            let direct = direct.filter_map(|each| self.member(&each.name));
            pending.extend(direct.filter(|each| found.insert(each.name.as_str())));
        }
        found
    }

    /// A member's manifest, for a report.
    pub fn location_of(&self, member: &Package) -> Location {
        let path = &member.manifest_path;
        let path = path.strip_prefix(&self.root).unwrap_or(path);
        Location::new(&member.name, path.to_string_lossy().replace('\\', "/"), 0)
    }
}
