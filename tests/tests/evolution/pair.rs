//! Holds a verdict against what happens when one version's bytes meet the other's decoder.

use std::fmt::Debug;
use std::sync::LazyLock;

use nimbus_core::__tooling::envelope::{Draft, encode_body};
use nimbus_core::__tooling::evolution::{
    Consequence, Diff, Direction, Lock, Part, View, check_lock, diff,
};
use nimbus_core::catalog::Catalog;
use nimbus_core::{Envelope, Limits, Message};

/// A test on two versions of the event `M`: its fields, then the types that they need.
///
/// `finds` is every finding. `same` has values that mean the same in both versions; `only_old` and
/// `only_new` have values that the other version cannot express.
macro_rules! pair {
    ($name:ident
        old $(#[$old_attribute:meta])* { $($old_fields:tt)* } $({ $($old_item:item)* })?
        new $(#[$new_attribute:meta])* { $($new_fields:tt)* } $({ $($new_item:item)* })?
        finds [$($finding:literal),*]
        $(same [$($old_value:expr => $new_value:expr),*])?
        $(only_old [$($only_old:expr),*])?
        $(only_new [$($only_new:expr),*])?
    ) => {
        mod $name {
            version!(old $(#[$old_attribute])* { $($old_fields)* } $($($old_item)*)?);
            version!(new $(#[$new_attribute])* { $($new_fields)* } $($($new_item)*)?);

            #[test]
            #[allow(unused_imports, unused_mut)]
            fn verdict_agrees_with_the_decoders() {
                let mut samples = $crate::pair::Samples::<old::M, new::M>::default();
                $($(samples.same({ use old::*; $old_value }, { use new::*; $new_value });)*)?
                $($(samples.only_old({ use old::*; $only_old });)*)?
                $($(samples.only_new({ use new::*; $only_new });)*)?
                samples.confirm(&$crate::pair::expect(module_path!(), &[$($finding),*]));
            }
        }
    };
}

/// A [`pair!`] whose one field, `v`, changes its type.
macro_rules! retyped {
    ($name:ident
        old ($old:ty) $({ $($old_item:item)* })?
        new ($new:ty) $({ $($new_item:item)* })?
        finds [$($finding:literal),*]
        $(same [$($old_value:expr => $new_value:expr),*])?
        $(only_old [$($only_old:expr),*])?
        $(only_new [$($only_new:expr),*])?
    ) => {
        pair! { $name
            old { pub v: $old } { $($($old_item)*)? }
            new { pub v: $new } { $($($new_item)*)? }
            finds [$($finding),*]
            $(same [$(M { v: $old_value } => M { v: $new_value }),*])?
            $(only_old [$(M { v: $only_old }),*])?
            $(only_new [$(M { v: $only_new }),*])?
        }
    };
}

/// A module with one version of the event `M`.
macro_rules! version {
    ($version:ident $(#[$attribute:meta])* { $($fields:tt)* } $($item:item)*) => {
        #[allow(dead_code, unused_imports)]
        pub mod $version {
            pub use std::collections::{BTreeMap, BTreeSet};
            use nimbus_core::payload;

            #[nimbus_core::event(namespace = "Test")]
            #[derive(Debug)]
            $(#[$attribute])*
            pub struct M { $($fields)* }

            $(#[derive(Debug)] $item)*
        }
    };
}

/// What one module of this binary declares.
pub fn catalog(parent: &str, module: &str) -> Catalog {
    static ALL: LazyLock<Catalog> = LazyLock::new(Catalog::collect);
    let prefix = format!("{parent}::{module}::");
    let is_inside = |path: &str| path.starts_with(&prefix);
    let mut catalog = Catalog::new();
    catalog.messages.extend(
        ALL.messages
            .iter()
            .filter(|entry| is_inside(&entry.rust_type))
            .cloned(),
    );
    catalog.consumers.extend(
        ALL.consumers
            .iter()
            .filter(|entry| is_inside(&entry.function))
            .cloned(),
    );
    let endpoints = ALL.endpoints.iter();
    catalog.endpoints.extend(
        endpoints
            .filter(|entry| entry.rust_type.as_deref().is_some_and(is_inside))
            .cloned(),
    );
    assert!(!catalog.messages.is_empty(), "{prefix} declares nothing");
    catalog
}

pub fn locked(catalog: &Catalog) -> String {
    Lock::default()
        .check(catalog, View::Whole)
        .updated
        .to_text()
}

/// Each finding as `id path`, after `safe ` if it is.
pub fn brief(diff: &Diff) -> Vec<String> {
    let findings = diff.findings.iter().map(|finding| {
        let safe = if finding.breaking { "" } else { "safe " };
        let reply = if finding.part == Part::Reply {
            "reply:"
        } else {
            ""
        };
        format!("{safe}{} {reply}{}", finding.change.id(), finding.path)
    });
    findings.map(|line| line.trim_end().to_owned()).collect()
}

/// Compares the modules `old` and `new`, directly and through a lock, and each with itself.
#[track_caller]
pub fn expect(parent: &str, findings: &[&str]) -> Diff {
    let (old, new) = (catalog(parent, "old"), catalog(parent, "new"));
    let found = diff(&old, &new);
    assert_eq!(brief(&found), findings, "\n{found}");

    let by_lock = check_lock(&new, locked(&old).as_bytes(), View::Whole).unwrap();
    assert_eq!(
        brief(&by_lock.diff),
        findings,
        "through a lock:\n{}",
        by_lock.diff
    );
    for version in [&old, &new] {
        assert_eq!(diff(version, version).findings, []);
        let own = check_lock(version, locked(version).as_bytes(), View::Whole).unwrap();
        assert_eq!((own.diff.findings, own.is_behind), (Vec::new(), false));
        assert_eq!(own.updated.to_text(), locked(version));
    }
    found
}

/// The envelope that a sender of this version writes.
pub fn sent<M: Message>(message: &M) -> Envelope {
    let limits = Limits::default();
    let urns: Vec<_> = M::contract()
        .identities()
        .iter()
        .map(|each| each.urn().to_string())
        .collect();
    let draft = Draft {
        message_id: "1",
        message_types: &urns,
        ..Draft::default()
    };
    let bytes = draft
        .write(&encode_body(message, &limits).unwrap(), &limits)
        .unwrap();
    Envelope::from_slice(&bytes).unwrap()
}

#[derive(Debug)]
#[expect(dead_code, reason = "the details are for a failure's message")]
enum Reading {
    Intact,
    Misread(String),
    Failed(String),
}

fn read<W: Message, R: Message + Debug>(written: &W, meant: Option<&R>) -> Reading {
    match sent(written).message::<R>().map(|read| format!("{read:?}")) {
        Ok(read) if Some(&read) == meant.map(|meant| format!("{meant:?}")).as_ref() => {
            Reading::Intact
        }
        Ok(read) => Reading::Misread(read),
        Err(error) => Reading::Failed(error.to_string()),
    }
}

pub struct Samples<Old, New> {
    readings: Vec<(Direction, Reading)>,
    versions: std::marker::PhantomData<(Old, New)>,
}

impl<Old, New> Default for Samples<Old, New> {
    fn default() -> Self {
        Self {
            readings: Vec::new(),
            versions: std::marker::PhantomData,
        }
    }
}

impl<Old: Message + Debug, New: Message + Debug> Samples<Old, New> {
    pub fn same(&mut self, old: Old, new: New) {
        self.readings
            .push((Direction::NewReadsOld, read(&old, Some(&new))));
        self.readings
            .push((Direction::OldReadsNew, read(&new, Some(&old))));
    }

    pub fn only_old(&mut self, old: Old) {
        self.readings
            .push((Direction::NewReadsOld, read::<_, New>(&old, None)));
    }

    pub fn only_new(&mut self, new: New) {
        self.readings
            .push((Direction::OldReadsNew, read::<_, Old>(&new, None)));
    }

    pub fn confirm(self, verdict: &Diff) {
        confirm(&self.readings, verdict);
    }
}

/// In each direction, harm is foretold exactly if it happens, and it is of the kind foretold.
fn confirm(readings: &[(Direction, Reading)], verdict: &Diff) {
    for direction in [Direction::OldReadsNew, Direction::NewReadsOld] {
        let real: Vec<_> = readings
            .iter()
            .filter(|each| each.0 == direction)
            .map(|each| &each.1)
            .collect();
        assert!(!real.is_empty(), "no sample for {direction:?}");
        let fails = real
            .iter()
            .any(|reading| matches!(reading, Reading::Failed(_)));
        let misreads = real
            .iter()
            .any(|reading| matches!(reading, Reading::Misread(_)));

        let effects = verdict.findings.iter().flat_map(|finding| &finding.effects);
        let foretold: Vec<_> = effects
            .filter(|effect| effect.direction == direction)
            .map(|effect| effect.outcome)
            .collect();
        let came_true = |outcome: &Consequence| match outcome {
            Consequence::Fails => fails,
            Consequence::Misreads => misreads,
            _ => fails || misreads,
        };
        assert!(
            foretold.iter().all(came_true) && foretold.is_empty() != (fails || misreads),
            "{direction:?}: foretold {foretold:?}, but got {real:?}\n{verdict}"
        );
    }
}
