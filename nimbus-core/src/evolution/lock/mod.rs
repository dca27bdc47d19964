//! `nimbus.lock`: the contracts as they were last accepted, and those that they have outlived.

mod file;
mod layout;

use std::borrow::Cow;
use std::ptr;

pub use file::LockError;

use super::contract::{Contract, contracts};
use super::diff::{Diff, Version, compare, pair};
use super::parties::Parties;
use super::view::View;
use crate::catalog::{Catalog, MessageEntry};

/// The lock's name, in the workspace's root.
pub const LOCK_FILE: &str = "nimbus.lock";

/// The accepted contracts of a workspace. The default is an empty lock.
#[derive(Clone, Debug, Default)]
pub struct Lock {
    messages: Vec<Contract>,
    removed_messages: Vec<Contract>,
}

/// How a catalog differs from the lock.
#[derive(Clone, Debug)]
pub struct LockCheck {
    /// The changes since the lock was written.
    pub diff: Diff,
    /// Whether there is anything, safe or not, that the lock does not record yet.
    pub is_behind: bool,
    /// The lock with every change accepted.
    pub updated: Lock,
}

/// Compares a catalog with the bytes of a lock file.
pub fn check_lock(catalog: &Catalog, lock: &[u8], view: View<'_>) -> Result<LockCheck, LockError> {
    Ok(Lock::from_bytes(lock)?.check(catalog, view))
}

impl Lock {
    /// How many messages it holds, not counting removed ones.
    pub fn message_count(&self) -> usize {
        self.messages.len()
    }

    /// Compares a catalog with this lock.
    pub fn check(&self, catalog: &Catalog, view: View<'_>) -> LockCheck {
        let current = contracts(&own_messages(catalog));
        let parties = Parties::of(catalog);
        let pairing = pair(&self.messages, &self.removed_messages, &current, view);
        let diff = compare(
            &pairing,
            &Version::new(&self.messages, &parties),
            &Version::new(&current, &parties),
        );
        let is_behind = !pairing.added.is_empty()
            || !pairing.removed.is_empty()
            || pairing
                .kept
                .iter()
                .any(|(locked, now)| !locked.same_as(now));

        let mut updated = Self::default();
        for now in &current {
            let mut contract = now.clone();
            let mut pairs = pairing.revived.iter().chain(&pairing.kept);
            if let Some((earlier, _)) = pairs.find(|(_, after)| ptr::eq(*after, now)) {
                contract.succeed(earlier);
            }
            updated.messages.push(contract);
        }
        updated
            .messages
            .extend(pairing.unseen.iter().copied().cloned());

        let renamed = pairing
            .kept
            .iter()
            .filter(|(before, after)| before.urn != after.urn);
        let retired = (self.removed_messages.iter())
            .chain(pairing.removed.iter().copied())
            .chain(renamed.map(|(before, _)| *before));
        let is_gone = |gone: &&Contract| {
            current
                .iter()
                .all(|now| !now.urn.eq_ignore_ascii_case(&gone.urn))
        };
        updated.removed_messages = retired.filter(is_gone).cloned().collect();

        for list in [&mut updated.messages, &mut updated.removed_messages] {
            list.sort_by(|a, b| (&a.urn, &a.package).cmp(&(&b.urn, &b.package)));
        }
        LockCheck {
            diff,
            is_behind,
            updated,
        }
    }
}

/// Other repositories' exports say who is affected, but have locks of their own. They are locked
/// only in a repository that declares no message itself.
fn own_messages(catalog: &Catalog) -> Cow<'_, Catalog> {
    let is_own = |entry: &MessageEntry| entry.location.origin.is_none();
    if catalog.messages.iter().all(is_own) || !catalog.messages.iter().any(is_own) {
        return Cow::Borrowed(catalog);
    }
    let mut own = catalog.clone();
    own.messages.retain(is_own);
    Cow::Owned(own)
}
