//! `#[payload]`

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use crate::errors::Errors;
use crate::identity::{Identity, Naming};
use crate::message::{refuse_second_role, session_key, stand_in};
use crate::options::Grammar;
use crate::syntax::{allow_deprecated, parse_type};
use crate::{data, field_hints, package};

const GRAMMAR: Grammar = Grammar {
    attribute: "payload",
    options: &[
        "namespace = \"Shop.Billing\"",
        "name = \"Receipt\"",
        "urn = \"urn:message:Shop.Billing:Receipt\"",
        "names",
        "crate = ::path::to::nimbus_core",
    ],
};

const EXPECTATION: &str = "`#[payload]` goes on a struct or an enum";

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut item = match parse_type(item, EXPECTATION) {
        Ok(item) => item,
        Err(tokens) => return tokens,
    };
    let mut errors = Errors::default();
    let (mut naming, mut names, mut krate) = (Naming::default(), None, None);
    GRAMMAR.parse(options, &mut errors, |key, entry| {
        match key {
            "names" => names = Some(entry.flag()?),
            "crate" => krate = Some(entry.path()?),
            _ => naming.read(key, &entry)?,
        }
        Ok(())
    });
    let krate = package::core_path(krate);

    refuse_second_role(&mut item, &mut errors);
    for (mark, _) in session_key::take(&mut item) {
        errors.at(
            mark,
            "`#[session_key]` goes on a field of the command or event itself, not of a payload",
        );
    }
    let identity = errors.keep(naming.resolve(&item.ident)).unwrap_or_default();

    let options = data::Options {
        enum_names: names.is_some(),
    };
    if errors.is_empty()
        && let Some(data) = errors.keep(data::expand(&item, &krate, &options))
    {
        // A generic type has no one name on the wire, so it cannot be a reply.
        let reply = item.generics.params.is_empty().then(|| {
            let allow = allow_deprecated(&item.attrs);
            let reply = reply_impl(&krate, &item.ident, &identity);
            quote!(#allow #reply)
        });
        let hints = field_hints::expand(&krate, &item);
        return quote!(#hints #data #reply);
    }
    let stand_in = stand_in::expand(
        &krate,
        item,
        &[(quote!(#krate::Reply), reply_items(&identity))],
    );
    quote!(#errors #stand_in)
}

pub(crate) fn reply_impl(krate: &syn::Path, ident: &Ident, identity: &Identity) -> TokenStream {
    let items = reply_items(identity);
    quote! {
        #[automatically_derived]
        #[diagnostic::do_not_recommend]
        impl #krate::Reply for #ident { #items }
    }
}

pub(crate) fn reply_items(Identity { name, urn, .. }: &Identity) -> TokenStream {
    quote! {
        const REPLY_NAME: &'static ::core::primitive::str = #name;
        const URN: &'static ::core::primitive::str = #urn;
    }
}
