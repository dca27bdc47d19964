//! The transport on the double of Service Bus. The conformance suite also runs on a real namespace.

mod bad_input;
mod claims;
mod conformance;
mod durable;
mod faults;
mod moving;
mod provisioning;
mod sdks;
mod services;
mod support;
