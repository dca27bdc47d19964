//! `#[payload]`

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use crate::errors::Errors;
use crate::identity::{Identity, Naming};
use crate::message::{refuse_second_role, session_key, stand_in};
use crate::options::Grammar;
use crate::syntax::{allow_deprecated, parse_type};
use crate::{data, package, replies};

const GRAMMAR: Grammar = Grammar {
    attribute: "payload",
    options: &[
        "namespace = \"Shop.Billing\"",
        "name = \"Receipt\"",
        "urn = \"urn:message:Shop.Billing:Receipt\"",
        "names",
        "replies",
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
    let (mut several, mut is_named) = (None, false);
    GRAMMAR.parse(options, &mut errors, |key, entry| {
        match key {
            "names" => names = Some(entry.flag()?),
            "crate" => krate = Some(entry.path()?),
            "replies" => several = Some(entry.flag()?),
            _ => {
                is_named = true;
                naming.read(key, &entry)?;
            }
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
    let several = several.and_then(|option| {
        if is_named {
            let message = "an enum of replies has no name on the wire; give `namespace`, `name` \
                           or `urn` to the types that it holds";
            errors.at(option, message);
        }
        replies::expand(&krate, &mut item, &mut errors)
    });

    let options = data::Options {
        enum_names: names.is_some(),
    };
    if errors.is_empty()
        && let Some(data) = errors.keep(data::expand(&item, &krate, &options))
    {
        // A generic type has no one name on the wire, so it cannot be a reply.
        let reply = item.generics.params.is_empty().then(|| {
            let allow = allow_deprecated(&item.attrs);
            let items = several.unwrap_or_else(|| reply_items(&identity));
            let reply = reply_impl(&krate, &item.ident, &items);
            quote!(#allow #reply)
        });
        return quote!(#data #reply);
    }
    let stand_in = stand_in::expand(
        &krate,
        item,
        &[(quote!(#krate::Reply), reply_items(&identity))],
    );
    quote!(#errors #stand_in)
}

pub(crate) fn reply_impl(krate: &syn::Path, ident: &Ident, items: &TokenStream) -> TokenStream {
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
