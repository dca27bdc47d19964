//! Says `#[payload]` where serde's own errors would send the user to add serde.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, Data, DeriveInput};

use crate::syntax::{allow_deprecated, conditions, mentions};

/// Types made of these need no check, which keeps most expansions free of one.
const BUILT_IN: &[&str] = &[
    "String", "bool", "char", "u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32",
    "i64", "i128", "isize", "f32", "f64", "Option", "Vec", "Box", "BTreeMap", "HashMap",
];

/// A check of each field whose type the derives take as it is.
pub(crate) fn expand(krate: &syn::Path, item: &DeriveInput) -> Option<TokenStream> {
    let Data::Struct(data) = &item.data else {
        return None;
    };
    let stands_for_another = |each| mentions(each, &["into", "from", "try_from", "with", "remote"]);
    if !item.generics.params.is_empty() || item.attrs.iter().any(stands_for_another) {
        return None;
    }
    let is_customized = |each: &Attribute| mentions(each, &["serde", "schemars"]);
    let checks: Vec<_> = (data.fields.iter())
        .filter(|field| !field.attrs.iter().any(is_customized))
        .filter(|field| !is_built_in(field.ty.to_token_stream()) && !mentions(&field.ty, &["Self"]))
        .map(|field| {
            let (conditions, ty) = (conditions(&field.attrs), &field.ty);
            quote!(#conditions <#ty as #krate::__private::Field>::CHECKED;)
        })
        .collect();
    let allow = allow_deprecated(&item.attrs);
    (!checks.is_empty()).then(|| quote!(#allow const _: () = { #(#checks)* };))
}

fn is_built_in(tokens: TokenStream) -> bool {
    tokens.into_iter().all(|tree| match tree {
        TokenTree::Ident(ident) => BUILT_IN.contains(&ident.to_string().as_str()),
        TokenTree::Group(group) => is_built_in(group.stream()),
        TokenTree::Punct(_) | TokenTree::Literal(_) => true,
    })
}
