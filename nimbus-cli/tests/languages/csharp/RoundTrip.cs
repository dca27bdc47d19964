// Reads each fixture as its generated type, and writes it back.

using System.Reflection;
using System.Text.Json;
using System.Text.Json.Nodes;
using System.Text.Json.Serialization;
using Lab.Types;

var contracts = Assembly.GetExecutingAssembly().GetTypes()
    .Where(type => type.GetField("MessageUrn") is not null)
    .ToDictionary(type => (string)type.GetField("MessageUrn")!.GetValue(null)!);

foreach (var (folder, options) in new[]
{
    ("default-options", new JsonSerializerOptions()),
    ("web-options", new JsonSerializerOptions(JsonSerializerDefaults.Web)),
})
{
    Directory.CreateDirectory(folder);
    foreach (var file in Directory.GetFiles(args[0]))
    {
        var envelope = JsonDocument.Parse(File.ReadAllBytes(file)).RootElement;
        var types = envelope.GetProperty("messageType").EnumerateArray().Select(urn => contracts[urn.GetString()!]).ToArray();
        var message = envelope.GetProperty("message").Deserialize(types[0], options)!;
        foreach (var (type, position) in types.Select((type, position) => (type, position)))
        {
            // A base gets only what its interface gives.
            var body = position == 0
                ? JsonSerializer.SerializeToElement(message, type, options)
                : (object)type.GetInterfaces().Append(type).SelectMany(each => each.GetProperties()).ToDictionary(
                    property => property.GetCustomAttribute<JsonPropertyNameAttribute>()!.Name, property => property.GetValue(message));
            var back = new { messageType = type.GetField("MessageTypes")!.GetValue(null), message = body };
            File.WriteAllText($"{folder}/{position}-{Path.GetFileName(file)}", JsonSerializer.Serialize(back, options));
        }
    }
}

// The types are what a programmer would expect, and not only something that survives the trip.
var scalars = Fixture<Scalars>("Lab.Types.Scalars.json");
Check(scalars is { Ulong: ulong.MaxValue, Amount: 7922816251426433759354395033.5m, Letter: "🦀", Bytes: [0xfb, 0xff, 0, 1] }, "scalars");
Check(scalars.At == DateTimeOffset.MaxValue && scalars.Span == TimeSpan.MaxValue && scalars.Day == DateOnly.MaxValue, "times");
Check(Fixture<Choices>("Lab.Types.Choices.low.json") is { Priority: Priority.High, Payment: Payment.Card { LastDigits: "" } }, "choices");
Check(JsonSerializer.Serialize<Figure>(new Figure.Circle { Radius = 1.50m }) == """{"kind":"Circle","radius":1.50}""", "a tag");
Check(JsonSerializer.Serialize(new Dictionary<Priority, Carrier> { [Priority.Low] = Carrier.RoyalMail }) == """{"-1":"royal-mail"}""", "enums");
Check(JsonSerializer.Deserialize<Priority>("99") == Priority.Unknown, "an undefined number");
Check(JsonSerializer.Deserialize<Figure>("""{"x":1,"kind":"Star"}""") is Figure.Unknown, "an undefined variant");
Check(JsonSerializer.Deserialize<Optional>("""{"zip":"N1","strict":{"level":1},"amount":1,"currency":""}""")!.Postcode == "N1", "an alias");
Check(JsonSerializer.Deserialize<Lab.Billing.Money>("""{"amount":"19.90","currency":""}""")!.Amount == 19.90m, "MassTransit's decimal");
Refuse<Lab.Billing.Money>("""{"amount":1}""");
Refuse<Carrier>("\"pigeon\"");
Refuse<Strict>("""{"level":1,"more":2}""");

#if MASSTRANSIT
// What each bus would derive from a type is the contract's identity.
foreach (var (urn, type) in contracts)
{
    var (nested, plain) = (NameOf(type), $"{type.Namespace}:{type.Name}");
    Check(urn == (Exactly<MassTransit.MessageUrnAttribute>(type)?.Urn ?? $"urn:message:{nested}"), urn);
    Check(urn == (type.GetCustomAttribute<MyServiceBus.MessageUrnAttribute>()?.Urn ?? $"urn:message:{plain}"), urn);
    if (type.GetField("MessageTopic")?.GetValue(null) is not string topic) continue;
    Check(topic == (Exactly<MassTransit.EntityNameAttribute>(type)?.Name ?? nested.Replace('+', '-')), topic);
    Check(topic == (type.GetCustomAttribute<MyServiceBus.EntityNameAttribute>()?.Name ?? plain), topic);
}

// MassTransit names a fault after the type alone.
foreach (var line in File.ReadLines("faults.txt"))
{
    var (urn, fault) = (line.Split(' ')[0], line.Split(' ')[1]);
    Check(fault == $"urn:message:MassTransit:Fault[[{NameOf(contracts[urn])}]]", fault);
}

static T? Exactly<T>(Type type) where T : Attribute => type.GetCustomAttributes<T>().SingleOrDefault(each => each.GetType() == typeof(T));

static string NameOf(Type type) => type.DeclaringType is { } outer ? $"{NameOf(outer)}+{type.Name}" : $"{type.Namespace}:{type.Name}";
#endif

T Fixture<T>(string name) => JsonNode.Parse(File.ReadAllBytes(Path.Combine(args[0], name)))!["message"].Deserialize<T>()!;

static void Check(bool holds, string subject)
{
    if (!holds) throw new Exception($"wrong: {subject}");
}

static void Refuse<T>(string json)
{
    try { JsonSerializer.Deserialize<T>(json); }
    catch (JsonException) { return; }
    throw new Exception($"not refused: {json}");
}

#if MASSTRANSIT
// Stand-ins with the signatures of the two buses' attributes, so that the test needs no package.
namespace MassTransit
{
    [AttributeUsage(AttributeTargets.Class | AttributeTargets.Interface)]
    class MessageUrnAttribute(string urn, bool useDefaultPrefix = true) : Attribute
    {
        public string Urn { get; } = (useDefaultPrefix ? "urn:message:" : "") + urn;
    }

    [AttributeUsage(AttributeTargets.Class | AttributeTargets.Interface)]
    class EntityNameAttribute(string entityName) : Attribute
    {
        public string Name { get; } = entityName;
    }
}

namespace MyServiceBus
{
    [AttributeUsage(AttributeTargets.Class | AttributeTargets.Interface)]
    class MessageUrnAttribute(string urn, bool useDefaultPrefix = true) : MassTransit.MessageUrnAttribute(urn, useDefaultPrefix);

    [AttributeUsage(AttributeTargets.Class)]
    class EntityNameAttribute(string entityName) : MassTransit.EntityNameAttribute(entityName);
}
#endif
