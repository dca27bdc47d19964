//! `#[command]` and `#[event]`.

mod advice;
mod generate;
pub(crate) mod session_key;
pub(crate) mod stand_in;

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::{Data, DeriveInput, Fields, Type};

use crate::errors::Errors;
use crate::identity::{Identity, Naming};
use crate::options::Grammar;
use crate::syntax::{is_named, is_same, parse_type};
use crate::{data, package};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Command,
    Event,
}

const COMMAND: Grammar = Grammar {
    attribute: "command",
    options: &[
        "namespace = \"Shop.Billing\"",
        "name = \"ChargePayment\"",
        "urn = \"urn:message:Shop.Billing:ChargePayment\"",
        "topic = \"Shop.Billing:ChargePayment\"",
        "implements(A, B)",
        "allow(vague-name)",
        "crate = ::path::to::nimbus_core",
        "reply = Receipt",
        "local",
    ],
};

const EVENT: Grammar = Grammar {
    attribute: "event",
    options: COMMAND.options.split_at(7).0,
};

#[derive(Default)]
struct Options {
    naming: Naming,
    bases: Vec<Type>,
    reply: Option<Type>,
    local: Option<Ident>,
    allow: Vec<String>,
    krate: Option<syn::Path>,
}

/// A message that has passed every check.
struct Message {
    kind: Kind,
    krate: syn::Path,
    item: DeriveInput,
    identity: Identity,
    bases: Vec<Type>,
    reply: Option<Type>,
    local: bool,
    allow: Vec<String>,
    session_key: TokenStream,
}

pub(crate) fn expand(kind: Kind, options: TokenStream, item: TokenStream) -> TokenStream {
    let grammar = if kind == Kind::Command {
        &COMMAND
    } else {
        &EVENT
    };
    let mut item = match parse_type(
        item,
        &format!("`#[{}]` goes on a struct", grammar.attribute),
    ) {
        Ok(item) => item,
        Err(tokens) => return tokens,
    };
    let mut errors = Errors::default();
    let options = parse_options(grammar, options, &mut errors);
    let krate = package::core_path(options.krate);
    let marked = session_key::take(&mut item);
    refuse_second_role(&mut item, &mut errors);

    let mut session_key = TokenStream::new();
    if errors.keep(check_shape(&item)).is_some() {
        session_key = session_key::expand(&krate, &item, &marked, &mut errors);
    }
    if let Some(base) = options.bases.iter().find(|base| is_same(base, &item.ident)) {
        errors.at(base, "a message cannot implement itself");
    }
    let identity = errors
        .keep(options.naming.resolve(&item.ident))
        .unwrap_or_default();
    let data = errors
        .is_empty()
        .then(|| data::expand(&item, &krate, &data::Options::default()));
    let data = data.and_then(|data| errors.keep(data));

    let message = Message {
        kind,
        krate,
        item,
        identity,
        bases: options.bases,
        reply: options.reply,
        local: options.local.is_some(),
        allow: options.allow,
        session_key,
    };
    if let Some(data) = data {
        let contract = message.contract();
        quote!(#data #contract)
    } else {
        let stand_in = message.stand_in();
        quote!(#errors #stand_in)
    }
}

fn parse_options(grammar: &Grammar, tokens: TokenStream, errors: &mut Errors) -> Options {
    let mut options = Options::default();
    grammar.parse(tokens, errors, |key, entry| {
        match key {
            "implements" => options.bases = entry.types()?,
            "reply" => options.reply = Some(entry.value()?),
            "local" => options.local = Some(entry.flag()?),
            "allow" => options.allow = advice::read(&entry)?,
            "crate" => options.krate = Some(entry.path()?),
            _ => options.naming.read(key, &entry)?,
        }
        Ok(())
    });
    options
}

/// Reports and removes a second `#[command]`, `#[event]` or `#[payload]`.
pub(crate) fn refuse_second_role(item: &mut DeriveInput, errors: &mut Errors) {
    // clap's derives have a `#[command(..)]` of their own.
    let is_clap = item.attrs.iter().any(|each| {
        each.path().is_ident("derive")
            && crate::syntax::mentions(each, &["Parser", "Args", "Subcommand"])
    });
    let roles = &["command", "event", "payload"][usize::from(is_clap)..];
    for attribute in item.attrs.extract_if(.., |each| is_named(each, roles)) {
        errors.at(attribute, "a type is a command, an event or a payload, and only one of them; remove this attribute");
    }
}

fn check_shape(item: &DeriveInput) -> syn::Result<()> {
    let Data::Struct(data) = &item.data else {
        let message = "a message is a struct; make each case a message of its own, or mark this type `#[payload]` and put it in a field";
        return Err(syn::Error::new(item.ident.span(), message));
    };
    if !item.generics.params.is_empty() {
        let message = "a message cannot be generic: it has one name and one schema on the wire; declare a struct for each use";
        return Err(syn::Error::new_spanned(&item.generics, message));
    }
    if let Fields::Unnamed(fields) = &data.fields {
        let message = "a message is a JSON object on the wire, so its fields need names: `{ order_id: String }`";
        return Err(syn::Error::new_spanned(fields, message));
    }
    Ok(())
}
