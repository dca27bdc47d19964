//! Every message, endpoint and handler of a system, as one plain value.

mod model;

pub use model::{
    Catalog, ConsumerEntry, EndpointEntry, Kind, Location, MessageEntry, ReplyEntry, Schema,
};
