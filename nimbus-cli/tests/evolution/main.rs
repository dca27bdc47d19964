//! `nb diff`, `nb lock` and `nb asyncapi`, run on exported catalogs.

mod asyncapi;
mod diff_and_lock;
#[path = "../support/folder.rs"]
mod folder;

use folder::{Folder, Run};
