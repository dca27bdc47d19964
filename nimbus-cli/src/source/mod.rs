//! Where a command's catalog comes from: a workspace, exported files, or both.
//!
//! A workspace's catalog is taken from its real build, with no line added to it and none of its
//! `main`s or tests run. Cargo builds it (`cargo`) with `nb` wrapped around the compiler
//! (`wrapper`), which compiles each binary once more as a library. Each library is then linked
//! into a small program that writes down what registered (`probe`), and the results are put
//! together (`survey`).

mod cargo;
mod probe;
mod survey;
pub(crate) mod wrapper;

use std::{
    env,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use anyhow::{Result, ensure};
use nimbus_core::__tooling::build::{Workspace, false_claims, unhosted_endpoints};
use nimbus_core::catalog::{Catalog, Report};

use self::{cargo::CargoOptions, survey::Gaps};
use crate::files;

// The options that choose a catalog, to flatten into a command's arguments, last.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Catalog")]
pub(crate) struct CatalogSource {
    /// The workspace's Cargo.toml [default: found from the current folder]
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// Add a catalog that `nb export` wrote (repeatable)
    #[arg(long = "catalog", value_name = "FILE")]
    catalogs: Vec<PathBuf>,
    /// Use only the --catalog files, even inside a workspace
    #[arg(long, requires = "catalogs", conflicts_with = "manifest_path")]
    no_workspace: bool,
    /// This is one part of a system: a command's consumer may be elsewhere
    #[arg(long)]
    pub partial: bool,
    #[command(flatten)]
    cargo: CargoOptions,
    #[arg(skip)]
    workspace: OnceLock<Option<Workspace>>,
    #[arg(skip)]
    gaps: OnceLock<Gaps>,
}

impl CatalogSource {
    /// The workspace's catalog, merged with the files'. It is not validated.
    pub(crate) fn load(&self) -> Result<Catalog> {
        // The files first: a wrong name should not cost a build.
        let mut paths: Vec<_> = self.catalogs.iter().map(PathBuf::as_path).collect();
        paths.sort();
        paths.dedup();
        let imported = paths
            .iter()
            .map(|path| Ok(files::read_catalog(path)?.with_origin(&short_name(path, &paths))));
        let imported = imported.collect::<Result<Vec<_>>>()?;

        let mut catalog = Catalog::new();
        if let Some(workspace) = self.workspace()? {
            let survey = survey::of(workspace, &self.cargo)?;
            ensure!(
                survey.packages > 0 || !imported.is_empty(),
                "no package in {} depends on nimbus-core, apart from any that are excluded",
                workspace.root.display()
            );
            catalog = survey.catalog;
            self.gaps.get_or_init(|| survey.gaps);
        }
        for part in imported {
            catalog.merge(part);
        }
        Ok(catalog)
    }

    /// The workspace, unless the catalog comes from files alone.
    pub(crate) fn workspace(&self) -> Result<Option<&Workspace>> {
        if let Some(known) = self.workspace.get() {
            return Ok(known.as_ref());
        }
        let here = env::current_dir()?;
        let has_manifest = self.manifest_path.is_some()
            || here
                .ancestors()
                .any(|folder| folder.join("Cargo.toml").exists());
        ensure!(
            has_manifest || !self.catalogs.is_empty(),
            "there is no Cargo.toml in {} or above it; give --manifest-path or --catalog",
            here.display()
        );
        let workspace = (has_manifest && !self.no_workspace)
            .then(|| Workspace::load(self.manifest_path.as_deref()))
            .transpose()?;
        Ok(self.workspace.get_or_init(|| workspace).as_ref())
    }

    /// Where `nimbus.lock` lives: the current folder, if no workspace is used.
    pub(crate) fn workspace_root(&self) -> Result<PathBuf> {
        Ok(match self.workspace()? {
            Some(workspace) => workspace.root.clone(),
            None => env::current_dir()?,
        })
    }

    /// Runs the rules on what [`load`](Self::load) gave, as `--partial` and the workspace say.
    pub(crate) fn validate(&self, catalog: &Catalog) -> Report {
        let mut catalog = catalog.clone();
        let gaps = self.gaps.get().into_iter();
        let inferred = gaps.clone().flat_map(|gaps| &gaps.inferred);
        catalog.programs.extend(inferred.cloned());
        let mut report = if self.partial {
            catalog.validate_partial()
        } else {
            catalog.validate()
        };
        if let Some(Some(workspace)) = self.workspace.get() {
            for unlinked in gaps.flat_map(|gaps| &gaps.unlinked) {
                unlinked.add_to(&mut report, workspace);
            }
            let is_whole_system = !self.partial && self.catalogs.is_empty();
            unhosted_endpoints(&mut report, workspace, &catalog, is_whole_system);
            false_claims(&mut report, workspace, &catalog);
            workspace.settings.apply(&mut report);
        }
        report
    }
}

/// The shortest end of a path that tells it from the others. It goes into reports and exports,
/// which hold no absolute path.
fn short_name(path: &Path, all: &[&Path]) -> String {
    let parts: Vec<_> = path
        .iter()
        .filter(|part| !Path::new(part).has_root())
        .collect();
    let is_unique = |start: &usize| {
        let end: PathBuf = parts[*start..].iter().collect();
        all.iter().filter(|each| each.ends_with(&end)).count() == 1
    };
    let start = (0..parts.len()).rev().find(is_unique).unwrap_or(0);
    let parts: Vec<_> = parts[start..]
        .iter()
        .map(|part| part.to_string_lossy())
        .collect();
    parts.join("/")
}
