//! What became of each recent action.
//!
//! The page after an action names its receipt, so a report cannot be made up with a link. A form
//! that is sent twice finds the receipt of the first time.

use std::{
    collections::VecDeque,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
};

use sha2::{Digest, Sha256};
use tokio::sync::watch;

use super::{access::Operator, params::Params, problem::Problem};

/// The parameter that names a receipt.
pub(super) const DONE: &str = "done";
/// Beyond this, the oldest is forgotten.
const MOST: usize = 512;

#[derive(Clone)]
pub(super) enum Progress {
    Running,
    Done(Report),
    /// The request was wrong or out of date, and changed nothing.
    Refused(Problem),
    /// The store failed for this reason, and nothing was changed.
    NotDone(String),
    /// The store failed for this reason while it was being changed.
    Unknown(String),
}

#[derive(Clone)]
pub(super) struct Report {
    pub text: String,
    /// A label and a URL for what was changed.
    pub links: Vec<(String, String)>,
}

#[derive(Default)]
pub(super) struct Receipts {
    recent: Mutex<VecDeque<Receipt>>,
    serial: AtomicU64,
}

#[derive(Clone)]
pub(super) struct Receipt {
    pub id: String,
    pub progress: watch::Receiver<Progress>,
    operator: Operator,
}

impl Receipts {
    pub(super) fn next_serial(&self) -> u64 {
        self.serial.fetch_add(1, Ordering::Relaxed)
    }

    /// The receipt of a form and, if the caller is the one to act, the way to fill it in.
    pub(super) fn open(
        &self,
        operator: &Operator,
        form: &Params,
    ) -> (Receipt, Option<watch::Sender<Progress>>) {
        // The form holds the operator's key, so nobody else can arrive at this id.
        let digest = Sha256::digest(form.encoded());
        let id = String::from_iter(digest[..12].iter().map(|byte| format!("{byte:02x}")));
        let mut recent = self.recent();
        // What changed nothing may be tried again.
        recent.retain(|each| {
            let progress = each.progress.borrow();
            each.id != id || !matches!(*progress, Progress::NotDone(_) | Progress::Refused(_))
        });
        if let Some(first) = recent.iter().find(|each| each.id == id) {
            return (first.clone(), None);
        }
        if recent.len() == MOST {
            recent.pop_front();
        }
        let (sender, progress) = watch::channel(Progress::Running);
        let receipt = Receipt {
            id,
            progress,
            operator: operator.clone(),
        };
        recent.push_back(receipt.clone());
        (receipt, Some(sender))
    }

    /// What became of the action that a URL names, if it was this operator's.
    pub(super) fn named(&self, operator: &Operator, params: &Params) -> Option<Progress> {
        let (id, recent) = (params.get(DONE)?, self.recent());
        let receipt = recent.iter().find(|each| each.id == id)?;
        let is_theirs = (receipt.operator.form_key).matches(operator.form_key.reveal());
        is_theirs.then(|| receipt.progress.borrow().clone())
    }

    fn recent(&self) -> MutexGuard<'_, VecDeque<Receipt>> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
