//! HTML. The templates escape every value, and stored text also goes through [`text`].

pub(super) mod frame;
pub(super) mod graph;
pub(super) mod json;
pub(super) mod messages;
pub(super) mod parts;
pub(super) mod text;
pub(super) mod time;
