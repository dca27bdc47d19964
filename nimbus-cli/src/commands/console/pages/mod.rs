//! One module per page. None changes a message.

pub(super) mod ask;
pub(super) mod catalog;
pub(super) mod confirm;
pub(super) mod contract;
pub(super) mod edit;
pub(super) mod failures;
pub(super) mod find;
pub(super) mod message;
pub(super) mod overview;
pub(super) mod search;
pub(super) mod services;
pub(super) mod sessions;
pub(super) mod sign_in;
pub(super) mod waiting;
