//! One catalog from all the targets of a workspace.

use std::{
    collections::BTreeSet,
    num::NonZero,
    path::PathBuf,
    thread::{self, available_parallelism},
};

use anyhow::{Result, anyhow, ensure};
use nimbus_core::__tooling::build::{
    Package, Target, Workspace, unhosted_library, unlinked_library,
};
use nimbus_core::__tooling::evolution::View;
use nimbus_core::__tooling::inferred_program;
use nimbus_core::catalog::{Catalog, ProgramEntry, Report};

use super::{
    cargo::{Built, CargoOptions},
    probe,
};

#[derive(Default)]
pub(super) struct Survey {
    /// How many members use Nimbus.
    pub packages: usize,
    pub catalog: Catalog,
    pub gaps: Gaps,
}

/// What the rules need to know beyond the catalog.
#[derive(Debug, Default)]
pub(super) struct Gaps {
    pub unlinked: Vec<Unlinked>,
    /// The binaries that have no `hosts!`.
    pub inferred: Vec<ProgramEntry>,
}

/// A package whose library has handlers that a program lacks.
#[derive(Debug)]
pub(super) struct Unlinked {
    pub library: String,
    pub gap: Gap,
}

#[derive(Debug)]
pub(super) enum Gap {
    /// They are in no program, though this package's could have linked them.
    NeverNamedBy(String),
    /// They are in no program, and none depends on them.
    NoProgram,
    /// They are in other packages' programs, and not in their own package's.
    NotInItsOwnProgram,
}

impl Unlinked {
    pub(super) fn add_to(&self, report: &mut Report, workspace: &Workspace) {
        let Some(library) = workspace.member(&self.library) else {
            return;
        };
        match &self.gap {
            Gap::NeverNamedBy(binary) => {
                if let Some(binary) = workspace.member(binary) {
                    unlinked_library(report, workspace, library, binary);
                }
            }
            Gap::NoProgram => unhosted_library(report, workspace, library, false),
            Gap::NotInItsOwnProgram => unhosted_library(report, workspace, library, true),
        }
    }
}

type Subject<'a> = (&'a Package, &'a Target);

pub(super) fn of(workspace: &Workspace, cargo: &CargoOptions) -> Result<Survey> {
    cargo.resolve(workspace)?;
    let system = workspace.system()?;
    let packages: Vec<_> = system
        .iter()
        .filter_map(|name| workspace.member(name))
        .collect();
    let mut survey = Survey {
        packages: packages.len(),
        ..Survey::default()
    };
    if packages.is_empty() {
        return Ok(survey);
    }
    let subjects = |is_wanted: fn(&Target) -> bool| -> Vec<Subject<'_>> {
        let all = packages
            .iter()
            .flat_map(|&package| package.targets.iter().map(move |each| (package, each)));
        all.filter(|(_, target)| is_wanted(target)).collect()
    };
    let binaries = subjects(Target::is_binary);
    let built = build(workspace, cargo, &packages, &binaries)?;

    let mut programs = Vec::new();
    let mut linked = BTreeSet::new();
    // Handlers, by whether the program that has them is of their own package.
    let (mut at_home, mut away) = (BTreeSet::new(), BTreeSet::new());
    for (&(package, binary), catalog) in binaries.iter().zip(catalogs(&binaries, &built)?) {
        if catalog.programs.is_empty() {
            let program = inferred_program(&binary.name, workspace.location_of(package), &catalog);
            survey.gaps.inferred.push(program);
        }
        let seen = View::packages_of(&catalog);
        if !seen.is_empty() {
            programs.push(package);
        }
        // What a program has of its own package may all be in `main.rs`.
        linked.extend(seen.into_iter().filter(|name| *name != package.name));
        for handler in &catalog.consumers {
            let side = if handler.location.package == package.name {
                &mut at_home
            } else {
                &mut away
            };
            side.insert((handler.location.package.clone(), handler.function.clone()));
        }
        survey.catalog.merge(catalog);
    }
    let missed: BTreeSet<_> = away
        .difference(&at_home)
        .map(|(package, _)| package)
        .collect();
    let with_programs = missed
        .into_iter()
        .filter(|&name| programs.iter().any(|each| each.name == *name));
    survey
        .gaps
        .unlinked
        .extend(with_programs.map(|name| Unlinked {
            library: name.clone(),
            gap: Gap::NotInItsOwnProgram,
        }));

    let mut libraries = subjects(Target::is_library);
    libraries.retain(|(package, _)| !linked.contains(&package.name));
    let in_programs = survey.catalog.clone();
    for (&(package, target), mut catalog) in libraries.iter().zip(catalogs(&libraries, &built)?) {
        forget_handlers_of(&in_programs, &mut catalog);
        let has_handlers = catalog
            .consumers
            .iter()
            .any(|each| each.location.package == package.name);
        if has_handlers && package.library() == Some(target) && !programs.is_empty() {
            let program = programs.iter().find(|each| each.can_name(&package.name));
            survey.gaps.unlinked.push(Unlinked {
                library: package.name.clone(),
                gap: program.map_or(Gap::NoProgram, |each| Gap::NeverNamedBy(each.name.clone())),
            });
        }
        survey.catalog.merge(catalog);
    }
    Ok(survey)
}

fn build(
    workspace: &Workspace,
    cargo: &CargoOptions,
    packages: &[&Package],
    binaries: &[Subject<'_>],
) -> Result<Built> {
    let mut built = Built::default();
    cargo.build(workspace, packages, &[], &mut built)?;
    // Cargo passes over a binary whose `required-features` are off. Each gets a build of its own,
    // because two binaries' features may not go together.
    for &(package, binary) in binaries {
        if !binary.required_features.is_empty() && built.units_of(package, binary).is_empty() {
            let features =
                binary
                    .required_features
                    .iter()
                    .map(|feature| match feature.contains('/') {
                        true => format!("--features={feature}"),
                        false => format!("--features={}/{feature}", package.name),
                    });
            let more: Vec<_> = features.chain([format!("--bin={}", binary.name)]).collect();
            cargo.build(workspace, packages, &more, &mut built)?;
        }
    }
    Ok(built)
}

/// The subjects' catalogs, in their order.
fn catalogs(subjects: &[Subject<'_>], built: &Built) -> Result<Vec<Catalog>> {
    let cores = &built.cores();
    let threads = available_parallelism().map_or(1, NonZero::get);
    let share = subjects.len().div_ceil(threads).max(1);
    thread::scope(|scope| {
        let start = |share: &'_ [Subject<'_>]| -> Vec<_> {
            share
                .iter()
                .map(|&subject| catalog(subject, built, cores))
                .collect()
        };
        let workers: Vec<_> = subjects
            .chunks(share)
            .map(|each| scope.spawn(move || start(each)))
            .collect();
        let finish = |worker: thread::ScopedJoinHandle<'_, Vec<_>>| {
            worker
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        workers.into_iter().flat_map(finish).collect()
    })
}

fn catalog((package, target): Subject<'_>, built: &Built, cores: &[PathBuf]) -> Result<Catalog> {
    let read = || {
        let units = built.units_of(package, target);
        ensure!(
            !units.is_empty(),
            "Cargo did not compile it through nb; try `cargo clean --package {}`",
            package.name
        );
        let mut catalog = Catalog::new();
        for unit in units {
            catalog.merge(probe::catalog_of(unit, cores)?);
        }
        Ok(catalog)
    };
    read().map_err(|error| {
        let kind = if target.is_binary() {
            "binary"
        } else {
            "library"
        };
        anyhow!(
            "cannot see the {kind} `{}` of package `{}`: {error:#}\n\n\
             If the package is not a part of the system, add this to {}:\n\n\
             [package.metadata.nimbus]\nexclude = true",
            target.name,
            package.name,
            package.manifest_path.display()
        )
    })
}

/// A library's handler belongs to the endpoint that it has in a program, which may declare one in
/// `main.rs`, and not to the one that it would have in the library alone.
fn forget_handlers_of(programs: &Catalog, library: &mut Catalog) {
    let known = programs.consumers.iter();
    let known: BTreeSet<_> = known.map(|each| (&each.function, &each.location)).collect();
    library
        .consumers
        .retain(|each| !known.contains(&(&each.function, &each.location)));
    let hosting: BTreeSet<_> = library
        .consumers
        .iter()
        .flat_map(|each| &each.endpoint)
        .collect();
    library
        .endpoints
        .retain(|each| each.rust_type.is_some() || hosting.contains(&each.name));
}
