//! Where a command's catalog comes from.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use nimbus_core::catalog::{Catalog, Report};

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
}

impl CatalogSource {
    /// The workspace's catalog, merged with the files'. It is not validated.
    pub(crate) fn load(&self) -> Result<Catalog> {
        ensure!(!self.catalogs.is_empty(), "give a catalog with --catalog");
        let mut catalog = Catalog::new();
        for path in &self.catalogs {
            catalog.merge(files::read_catalog(path)?.with_origin(&path.to_string_lossy()));
        }
        Ok(catalog)
    }

    /// Where `nimbus.lock` lives: the current folder, if no workspace is used.
    pub(crate) fn workspace_root(&self) -> Result<PathBuf> {
        if self.no_workspace {
            return Ok(std::env::current_dir()?);
        }
        Ok(nimbus_core::build::Workspace::load(self.manifest_path.as_deref())?.root)
    }

    /// Runs the rules, as `--partial` says.
    pub(crate) fn validate(&self, catalog: &Catalog) -> Report {
        if self.partial {
            catalog.validate_partial()
        } else {
            catalog.validate()
        }
    }
}
