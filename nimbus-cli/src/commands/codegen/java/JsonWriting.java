package nimbus.generated;

import static com.fasterxml.jackson.databind.node.JsonNodeFactory.instance;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.lang.reflect.AnnotatedParameterizedType;
import java.lang.reflect.AnnotatedType;
import java.lang.reflect.RecordComponent;
import java.math.BigInteger;
import java.util.List;
import java.util.Map;

/** From the generated types to JSON. */
final class JsonWriting {
    private static final ObjectMapper PLAIN = new ObjectMapper();

    private JsonWriting() {}

    /** Writes all of a tree, whatever the caller's mapper would leave out of one. */
    static void emit(JsonNode json, JsonGenerator out) throws IOException {
        json.serialize(out, PLAIN.getSerializerProviderInstance());
    }

    static JsonNode declared(Object value, String path) {
        if (value instanceof Enum<?>) {
            var variant = NimbusJson.variant(value);
            return variant.number().isEmpty() ? instance.textNode(variant.name()[0]) : instance.numberNode(new BigInteger(variant.number()));
        }
        if (!value.getClass().isRecord()) throw new NimbusJson.Mismatch(path, value.getClass() + " is not a generated type");
        var variant = value.getClass().getAnnotation(NimbusJson.Variant.class);
        if (variant == null) return record(value, path);

        var data = variant.unit() ? instance.nullNode() : record(value, path);
        if (variant.untagged()) return data;
        var tag = value.getClass().getDeclaringClass().getAnnotation(NimbusJson.Variants.class).tag();
        if (tag.length == 0) return variant.unit() ? instance.textNode(variant.name()[0]) : instance.objectNode().set(variant.name()[0], data);
        var tagged = instance.objectNode().put(tag[0], variant.name()[0]);
        return data.isNull() ? tagged : tagged.setAll((ObjectNode) data);
    }

    private static JsonNode record(Object record, String path) {
        var components = record.getClass().getRecordComponents();
        if (record.getClass().isAnnotationPresent(NimbusJson.Transparent.class)) return component(record, components[0], path);
        if (record.getClass().isAnnotationPresent(NimbusJson.AsArray.class)) {
            var array = instance.arrayNode();
            for (var component : components) array.add(component(record, component, path + "[" + array.size() + "]"));
            return array;
        }
        var object = instance.objectNode();
        for (var component : components) {
            var key = NimbusJson.keys(component)[0];
            var json = component(record, component, path + "." + key);
            if (component.isAnnotationPresent(NimbusJson.Rest.class)) {
                json.fields().forEachRemaining(entry -> {
                    if (object.replace(entry.getKey(), entry.getValue()) != null) {
                        throw new NimbusJson.Mismatch(path + "." + entry.getKey(), "this key is a field already");
                    }
                });
            } else if (!json.isNull() || !component.isAnnotationPresent(NimbusJson.OmitNull.class)) {
                object.set(key, json);
            }
        }
        return object;
    }

    private static JsonNode component(Object record, RecordComponent component, String path) {
        try {
            return value(component.getAccessor().invoke(record), component.getAnnotatedType(), path);
        } catch (ReflectiveOperationException failure) {
            throw new IllegalStateException(failure);
        }
    }

    private static JsonNode value(Object value, AnnotatedType type, String path) {
        if (value == null) {
            if (type.isAnnotationPresent(NimbusJson.Nullable.class)) return instance.nullNode();
            throw new NimbusJson.Mismatch(path, "this must not be null");
        }
        if (value instanceof Record || value instanceof Enum<?>) return declared(value, path);
        if (!(type instanceof AnnotatedParameterizedType generic)) return JsonScalars.write(value, type, path);
        var arguments = generic.getAnnotatedActualTypeArguments();
        if (value instanceof List<?> items) {
            var array = instance.arrayNode();
            for (var item : items) array.add(value(item, arguments[0], path + "[" + array.size() + "]"));
            return array;
        }
        var object = instance.objectNode();
        ((Map<?, ?>) value).forEach((key, item) ->
                object.set(value(key, arguments[0], path).asText(), value(item, arguments[1], path + "." + key)));
        return object;
    }
}
