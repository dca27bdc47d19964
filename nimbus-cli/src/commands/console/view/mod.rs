//! HTML, from what it is given: no view reads the store.
//!
//! The templates escape every value, and stored text also goes through [`text`].

pub(super) mod chart;
pub(super) mod contracts;
pub(super) mod frame;
pub(super) mod graph;
pub(super) mod json;
pub(super) mod map;
pub(super) mod messages;
pub(super) mod page;
pub(super) mod parts;
mod report;
pub(super) mod services;
pub(super) mod text;
pub(super) mod time;
