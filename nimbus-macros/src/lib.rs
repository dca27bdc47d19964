//! The attributes of the Nimbus message bus. Use them through `nimbus-core`, which documents them.

#![expect(
    missing_docs,
    reason = "rustdoc would append them to the docs of the re-exports"
)]

mod data;
mod endpoint;
mod errors;
mod gate;
mod handler;
mod hosts;
mod identity;
mod message;
mod options;
mod package;
mod payload;
mod replies;
mod syntax;

use proc_macro::TokenStream;

#[proc_macro_attribute]
pub fn command(options: TokenStream, item: TokenStream) -> TokenStream {
    message::expand(message::Kind::Command, options.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn event(options: TokenStream, item: TokenStream) -> TokenStream {
    message::expand(message::Kind::Event, options.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn payload(options: TokenStream, item: TokenStream) -> TokenStream {
    payload::expand(options.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn endpoint(options: TokenStream, item: TokenStream) -> TokenStream {
    endpoint::expand(options.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn consumes(options: TokenStream, item: TokenStream) -> TokenStream {
    handler::expand(options.into(), item.into()).into()
}

#[proc_macro]
pub fn hosts(input: TokenStream) -> TokenStream {
    hosts::expand(input.into()).into()
}

#[doc(hidden)]
#[proc_macro_derive(WireForm, attributes(wire_form, serde, schemars))]
pub fn wire_form(item: TokenStream) -> TokenStream {
    let expanded = syn::parse(item).and_then(|item| data::form::derive(&item));
    expanded
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

#[doc(hidden)]
#[proc_macro_attribute]
pub fn replace_with(replacement: TokenStream, _item: TokenStream) -> TokenStream {
    replacement
}
