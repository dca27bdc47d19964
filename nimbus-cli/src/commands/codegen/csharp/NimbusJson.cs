#nullable enable

using System;
using System.Collections;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Text.Json;
using System.Text.Json.Serialization;

namespace Nimbus.Generated;

/// <summary>Converters for the JSON forms that Rust has and System.Text.Json does not.</summary>
internal static class NimbusJson
{
    /// <summary>Reads a message as one of its base contracts.</summary>
    public static T View<T>(object message) =>
        JsonSerializer.SerializeToElement(message, message.GetType()).Deserialize<T>(Lenient)!;

    /// <summary>Reads a field's default.</summary>
    public static T Parse<T>(string json) => JsonSerializer.Deserialize<T>(json, Lenient)!;

    static readonly JsonSerializerOptions Lenient = new(JsonSerializerDefaults.Web);

    /// <summary>The item that is spelled as <paramref name="text"/>, or else one that is similar.</summary>
    static T? Find<T>(IEnumerable<T> items, Func<T, string[]> names, string text) where T : class
    {
        static string Fold(string name) => name.Replace("_", "").Replace("-", "").ToLowerInvariant();
        return items.FirstOrDefault(item => names(item).Contains(text))
            ?? items.FirstOrDefault(item => names(item).Any(name => Fold(name) == Fold(text)));
    }

    /// <summary>A variant's name, then its aliases.</summary>
    [AttributeUsage(AttributeTargets.Class | AttributeTargets.Field)]
    public sealed class VariantAttribute(params string[] names) : Attribute
    {
        public string[] Names { get; } = names;
        public bool Other { get; set; }
        public bool Untagged { get; set; }
        public bool Unit { get; set; }
    }

    /// <summary>A union's variants, in the order in which they are tried.</summary>
    [AttributeUsage(AttributeTargets.Class)]
    public sealed class VariantsAttribute(params Type[] types) : Attribute
    {
        public Type[] Types { get; } = types;
        public string? Tag { get; set; }
    }

    [AttributeUsage(AttributeTargets.Property)]
    public sealed class AliasesAttribute(params string[] names) : Attribute
    {
        public string[] Names { get; } = names;
    }

    /// <summary>Marks the dictionary that holds every other key of the object.</summary>
    [AttributeUsage(AttributeTargets.Property)]
    public sealed class RestAttribute : Attribute { }

    /// <summary>A base contract is read as its own record, and written as what it really is.</summary>
    public sealed class BaseConverter<T, TBody> : JsonConverter<T> where TBody : T
    {
        public override T? Read(ref Utf8JsonReader reader, Type type, JsonSerializerOptions options) =>
            JsonSerializer.Deserialize<TBody>(ref reader, options);

        public override void Write(Utf8JsonWriter writer, T value, JsonSerializerOptions options) =>
            JsonSerializer.Serialize(writer, value, value!.GetType(), options);
    }

    /// <summary>An enum that is written as its name.</summary>
    public class NameConverter<T> : JsonConverter<T> where T : struct, Enum
    {
        protected sealed record Entry(T Value, VariantAttribute Variant);

        protected static readonly Entry[] Entries = typeof(T).GetFields(BindingFlags.Public | BindingFlags.Static)
            .Select(field => new Entry((T)field.GetValue(null)!, field.GetCustomAttribute<VariantAttribute>()!))
            .ToArray();

        protected virtual string Text(Entry entry) => entry.Variant.Names[0];

        protected string Text(T value) => Text(Entries.FirstOrDefault(entry => entry.Value.Equals(value))
            ?? throw new JsonException($"{value} is not a value of {typeof(T).Name}"));

        protected T Parse(string text) => (Entries.FirstOrDefault(entry => Text(entry) == text)
            ?? Find(Entries, entry => entry.Variant.Names, text)
            ?? Entries.FirstOrDefault(entry => entry.Variant.Other)
            ?? throw new JsonException($"{text} is not a value of {typeof(T).Name}")).Value;

        public override T Read(ref Utf8JsonReader reader, Type type, JsonSerializerOptions options) =>
            reader.TokenType == JsonTokenType.String ? Parse(reader.GetString()!) : throw new JsonException();

        public override void Write(Utf8JsonWriter writer, T value, JsonSerializerOptions options) =>
            writer.WriteStringValue(Text(value));

        public override T ReadAsPropertyName(ref Utf8JsonReader reader, Type type, JsonSerializerOptions options) =>
            Parse(reader.GetString()!);

        public override void WriteAsPropertyName(Utf8JsonWriter writer, T value, JsonSerializerOptions options) =>
            writer.WritePropertyName(Text(value));
    }

    /// <summary>An enum that is written as its number, as a dictionary's key too.</summary>
    public sealed class NumberConverter<T> : NameConverter<T> where T : struct, Enum
    {
        protected override string Text(Entry entry) =>
            Convert.ToDecimal(entry.Value).ToString(CultureInfo.InvariantCulture);

        public override T Read(ref Utf8JsonReader reader, Type type, JsonSerializerOptions options) =>
            reader.TokenType == JsonTokenType.Number
                ? Parse(JsonElement.ParseValue(ref reader).GetRawText())
                : base.Read(ref reader, type, options);

        public override void Write(Utf8JsonWriter writer, T value, JsonSerializerOptions options) =>
            writer.WriteNumberValue(decimal.Parse(Text(value), CultureInfo.InvariantCulture));
    }

    /// <summary>A record that is written as an array of its members.</summary>
    public class TupleConverter<T> : JsonConverter<T>
    {
        static readonly ConstructorInfo Constructor = typeof(T).GetConstructors().Single();
        static readonly PropertyInfo[] Members =
            Constructor.GetParameters().Select(parameter => typeof(T).GetProperty(parameter.Name!)!).ToArray();

        protected static T Make(JsonElement[] items, JsonSerializerOptions options) => items.Length == Members.Length
            ? (T)Constructor.Invoke(items.Zip(Members, (item, member) => item.Deserialize(member.PropertyType, options)).ToArray())
            : throw new JsonException($"{typeof(T).Name} has {Members.Length} items, not {items.Length}");

        protected static void WriteMembers(Utf8JsonWriter writer, T value, JsonSerializerOptions options)
        {
            foreach (var member in Members)
                JsonSerializer.Serialize(writer, member.GetValue(value), member.PropertyType, options);
        }

        public override T Read(ref Utf8JsonReader reader, Type type, JsonSerializerOptions options) =>
            reader.TokenType == JsonTokenType.StartArray
                ? Make(JsonElement.ParseValue(ref reader).EnumerateArray().ToArray(), options)
                : throw new JsonException();

        public override void Write(Utf8JsonWriter writer, T value, JsonSerializerOptions options)
        {
            writer.WriteStartArray();
            WriteMembers(writer, value, options);
            writer.WriteEndArray();
        }
    }

    /// <summary>A record that is written as its only member.</summary>
    public sealed class TransparentConverter<T> : TupleConverter<T>
    {
        public override bool HandleNull => true;

        public override T Read(ref Utf8JsonReader reader, Type type, JsonSerializerOptions options) =>
            Make(new[] { JsonElement.ParseValue(ref reader) }, options);

        public override void Write(Utf8JsonWriter writer, T value, JsonSerializerOptions options)
        {
            if (value is null) writer.WriteNullValue();
            else WriteMembers(writer, value, options);
        }
    }

    /// <summary>A record with aliases, further keys, or keys that differ only in letter case.</summary>
    public sealed class ObjectConverter<T> : JsonConverter<T>
    {
        sealed record Member(PropertyInfo Property, string[] Names);

        static readonly PropertyInfo? Rest = typeof(T).GetProperties().FirstOrDefault(each => each.IsDefined(typeof(RestAttribute)));
        static readonly Member[] Members = typeof(T).GetProperties().Where(each => each != Rest)
            .Select(each => new Member(each, (each.GetCustomAttribute<AliasesAttribute>()?.Names ?? Array.Empty<string>())
                .Prepend(each.GetCustomAttribute<JsonPropertyNameAttribute>()!.Name).ToArray()))
            .ToArray();

        public override T Read(ref Utf8JsonReader reader, Type type, JsonSerializerOptions options)
        {
            if (reader.TokenType != JsonTokenType.StartObject) throw new JsonException();
            var value = Activator.CreateInstance<T>();
            var missing = Members.Where(each => each.Property.IsDefined(typeof(RequiredMemberAttribute))).ToList();
            foreach (var entry in JsonElement.ParseValue(ref reader).EnumerateObject())
            {
                if (Find(Members, each => each.Names, entry.Name) is { } member)
                {
                    member.Property.SetValue(value, entry.Value.Deserialize(member.Property.PropertyType, options));
                    missing.Remove(member);
                }
                else if (Rest?.GetValue(value) is IDictionary rest)
                    rest[entry.Name] = entry.Value.Deserialize(Rest.PropertyType.GenericTypeArguments[1], options);
                else if (type.IsDefined(typeof(JsonUnmappedMemberHandlingAttribute)))
                    throw new JsonException($"{type.Name} has no field {entry.Name}");
            }
            return missing.Count == 0 ? value : throw new JsonException($"{type.Name} needs the field {missing[0].Names[0]}");
        }

        public override void Write(Utf8JsonWriter writer, T value, JsonSerializerOptions options)
        {
            writer.WriteStartObject();
            foreach (var (property, names) in Members)
            {
                var member = property.GetValue(value);
                if (member is null && property.IsDefined(typeof(JsonIgnoreAttribute))) continue;
                writer.WritePropertyName(names[0]);
                JsonSerializer.Serialize(writer, member, property.PropertyType, options);
            }
            if (Rest?.GetValue(value) is IDictionary rest)
            {
                foreach (DictionaryEntry entry in rest)
                {
                    writer.WritePropertyName((string)entry.Key);
                    JsonSerializer.Serialize(writer, entry.Value, Rest.PropertyType.GenericTypeArguments[1], options);
                }
            }
            writer.WriteEndObject();
        }
    }

    /// <summary>A Rust enum with data: tagged by a field, by its only key, or not at all.</summary>
    public sealed class UnionConverter<T> : JsonConverter<T>
    {
        sealed record Case(Type Type, VariantAttribute Variant);

        static readonly VariantsAttribute Union = typeof(T).GetCustomAttribute<VariantsAttribute>()!;
        static readonly Case[] Cases = Union.Types.Select(each => new Case(each, each.GetCustomAttribute<VariantAttribute>()!)).ToArray();
        static readonly Case[] Tagged = Cases.Where(each => !each.Variant.Untagged).ToArray();

        public override T Read(ref Utf8JsonReader reader, Type type, JsonSerializerOptions options)
        {
            var json = JsonElement.ParseValue(ref reader);
            if (Tagged.Length == Cases.Length) return ReadTagged(json, options);
            var attempts = Cases.Where(each => each.Variant.Untagged && !each.Variant.Unit)
                .Select(each => (Func<T>)(() => (T)json.Deserialize(each.Type, options)!));
            foreach (var attempt in Tagged.Length == 0 ? attempts : attempts.Prepend(() => ReadTagged(json, options)))
            {
                try { return attempt(); }
                catch (JsonException) { /* The next variant may fit. */ }
            }
            throw new JsonException($"the value fits no variant of {type.Name}");
        }

        static T ReadTagged(JsonElement json, JsonSerializerOptions options)
        {
            var members = json.ValueKind == JsonValueKind.Object
                ? json.EnumerateObject().ToDictionary(each => each.Name, each => each.Value)
                : new();
            string? name = null;
            var data = JsonSerializer.SerializeToElement<object?>(null);
            if (Union.Tag is not null)
            {
                var key = Find(members.Keys, each => new[] { each }, Union.Tag);
                if (key is not null && members.Remove(key, out var tag)) name = tag.ToString();
                data = JsonSerializer.SerializeToElement(members);
            }
            else if (json.ValueKind == JsonValueKind.String) name = json.GetString();
            else if (members.Count == 1) (name, data) = members.Single();

            if (name is null) throw new JsonException($"the value names no variant of {typeof(T).Name}");
            var found = Find(Tagged, each => each.Variant.Names, name)
                ?? Tagged.FirstOrDefault(each => each.Variant.Other)
                ?? throw new JsonException($"{name} is not a variant of {typeof(T).Name}");
            return (T)((found.Variant.Unit ? Activator.CreateInstance(found.Type) : data.Deserialize(found.Type, options))
                ?? throw new JsonException($"the variant {name} of {typeof(T).Name} needs data"));
        }

        public override void Write(Utf8JsonWriter writer, T value, JsonSerializerOptions options)
        {
            var (type, variant) = Cases.Single(each => each.Type == value!.GetType());
            var data = JsonSerializer.SerializeToElement(variant.Unit ? null : (object?)value, type, options);
            if (variant.Untagged) data.WriteTo(writer);
            else if (Union.Tag is null && variant.Unit) writer.WriteStringValue(variant.Names[0]);
            else
            {
                writer.WriteStartObject();
                if (Union.Tag is null)
                {
                    writer.WritePropertyName(variant.Names[0]);
                    data.WriteTo(writer);
                }
                else
                {
                    writer.WriteString(Union.Tag, variant.Names[0]);
                    if (data.ValueKind != JsonValueKind.Null)
                        foreach (var member in data.EnumerateObject()) member.WriteTo(writer);
                }
                writer.WriteEndObject();
            }
        }
    }
}
