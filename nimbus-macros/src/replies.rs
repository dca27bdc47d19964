//! `#[payload(replies)]`: an enum of the replies that one request can get.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Fields, Type, Variant, parse_quote};

use crate::errors::Errors;
use crate::syntax::is_same;

/// The items of its `Reply` impl. The enum itself is never on the wire: only what a variant holds.
pub(crate) fn expand(
    krate: &syn::Path,
    item: &mut DeriveInput,
    errors: &mut Errors,
) -> Option<TokenStream> {
    let variants = match &item.data {
        Data::Enum(data) if !data.variants.is_empty() && item.generics.params.is_empty() => {
            &data.variants
        }
        _ => {
            let message = "`replies` is for an enum that is not generic, with a variant for each \
                           reply: `enum Availability { InStock(Stock), Gone(OutOfStock) }`";
            errors.at(&item.ident, message);
            return None;
        }
    };
    let private = quote!(#krate::__private);
    let (mut bodies, mut gives, mut takes) = (Vec::new(), Vec::new(), Vec::new());
    let mut seen: Vec<&Type> = Vec::new();
    for variant in variants {
        let Some(ty) = errors.keep(reply_in(variant)) else {
            continue;
        };
        let conditions = variant
            .attrs
            .iter()
            .filter(|attr| attr.path().is_ident("cfg"));
        let conditions = quote!(#(#conditions)*);
        if conditions.is_empty() {
            if seen.iter().any(|earlier| is_same(earlier, ty)) {
                let message = "a reply is known by its type alone, and an earlier variant has \
                               this one; give each variant a type of its own";
                errors.at(ty, message);
            }
            seen.push(ty);
        }
        let ident = &variant.ident;
        bodies.push(quote_spanned!(ty.span()=> #conditions #private::ReplyBody::only::<#ty>()));
        gives.push(quote!(#conditions Self::#ident(reply) => #krate::Reply::give(reply, to),));
        takes.push(quote! {
            #conditions
            if let ::core::option::Option::Some(read) = <#ty as #krate::Reply>::take(urn, from) {
                return ::core::option::Option::Some(read.map(Self::#ident));
            }
        });
    }
    if !errors.is_empty() {
        return None;
    }
    item.attrs.push(parse_quote!(#[serde(untagged)]));
    Some(quote! {
        const REPLY_NAME: &'static ::core::primitive::str = <Self as #krate::Reply>::BODIES[0].name;
        const URN: &'static ::core::primitive::str = <Self as #krate::Reply>::BODIES[0].urn;
        const BODIES: &'static [#private::ReplyBody] = &[#(#bodies),*];

        fn give<__To: #private::Responder>(&self, to: &__To) -> ::core::result::Result<(), __To::Error> {
            match self { #(#gives)* }
        }

        fn take<__From: #private::Received>(
            urn: &::core::primitive::str,
            from: &__From,
        ) -> ::core::option::Option<::core::result::Result<Self, __From::Error>> {
            #(#takes)*
            ::core::option::Option::None
        }
    })
}

fn reply_in(variant: &Variant) -> syn::Result<&Type> {
    match &variant.fields {
        Fields::Unnamed(fields) if fields.unnamed.len() == 1 => Ok(&fields.unnamed[0].ty),
        _ => Err(syn::Error::new_spanned(
            variant,
            format!(
                "each variant holds one reply, which is a `#[payload]` or an `#[event]`: \
                 write `{0}({0})`",
                variant.ident
            ),
        )),
    }
}
