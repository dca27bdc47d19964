//! The attributes of the Nimbus message bus. Use them through `nimbus-core`.

mod data;

#[doc(hidden)]
#[proc_macro_derive(WireForm, attributes(wire_form, serde, schemars))]
pub fn wire_form(item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let expanded = syn::parse(item).and_then(|item| data::form::derive(&item));
    expanded
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
