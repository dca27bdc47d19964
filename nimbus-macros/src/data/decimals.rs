//! Lets fields lend their decimals' digits to the writer; `nimbus_core::wire::lending` says why.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, Data, DeriveInput, Field, parse_quote};

use super::attrs::Settings;
use crate::syntax::allow_deprecated;

/// A type spelled with nothing but these holds no decimal, and its field costs no extra code.
const NOT_DECIMALS: &str = "bool char str String f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 \
    u128 usize Option Vec VecDeque Box HashMap BTreeMap HashSet BTreeSet std collections uuid Uuid \
    chrono DateTime Utc FixedOffset Local NaiveDate NaiveDateTime NaiveTime TimeSpan Base64";

/// With one of these, serde does not serialize the field itself, or not in the usual way.
const OWN_WRITER: [&str; 6] = [
    "with",
    "serialize_with",
    "skip",
    "skip_serializing",
    "into",
    "remote",
];

/// Points each field that may hold a decimal at a function of its own, and gives those functions.
pub(super) fn hook(
    item: &mut DeriveInput,
    krate: &syn::Path,
    has_hints: bool,
) -> Option<TokenStream> {
    if !cfg!(feature = "rust_decimal")
        || !item.generics.params.is_empty()
        || has_own_writer(&item.attrs)
    {
        return None;
    }
    let owner = &item.ident;
    let mut writers = Vec::new();
    let mut hook_field = |field: &mut Field, outer: &[Attribute]| {
        if has_own_writer(&field.attrs) || !may_hold_decimals(field.ty.to_token_stream()) {
            return;
        }
        let name = format_ident!("__nimbus_write_{}", writers.len());
        let path = format!("{owner}::{name}");
        let conditions =
            (outer.iter().chain(&field.attrs)).filter(|attr| attr.path().is_ident("cfg"));
        let ty = &field.ty;
        writers.push(quote!(#(#conditions)* #krate::__private::wire::exact_writer!(#name, #ty);));
        field
            .attrs
            .push(parse_quote!(#[serde(serialize_with = #path)]));
    };
    match &mut item.data {
        Data::Struct(data) => data
            .fields
            .iter_mut()
            .for_each(|field| hook_field(field, &[])),
        Data::Enum(data) => {
            for variant in data
                .variants
                .iter_mut()
                .filter(|v| !has_own_writer(&v.attrs))
            {
                for field in &mut variant.fields {
                    hook_field(field, &variant.attrs);
                }
            }
        }
        Data::Union(_) => {}
    }
    let allow = allow_deprecated(&item.attrs);
    let once_checked = has_hints.then(|| {
        let private = quote!(#krate::__private);
        quote!(where <() as #private::OnceChecked<{ #owner::__NIMBUS_FIELDS }>>::Itself: #private::serde::Serialize)
    });
    (!writers.is_empty()).then(|| quote!(#allow impl #owner #once_checked { #(#writers)* }))
}

/// A `cfg_attr` might hold such a setting.
fn has_own_writer(attrs: &[Attribute]) -> bool {
    let serde = Settings::serde(attrs);
    let might = |attr: &Attribute| {
        attr.path().is_ident("cfg_attr") && attr.to_token_stream().to_string().contains("serde")
    };
    OWN_WRITER.iter().any(|key| serde.has(key)) || attrs.iter().any(might)
}

fn may_hold_decimals(ty: TokenStream) -> bool {
    ty.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => !NOT_DECIMALS.split(' ').any(|name| ident == name),
        TokenTree::Group(group) => may_hold_decimals(group.stream()),
        _ => false,
    })
}
