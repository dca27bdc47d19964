package nimbus.generated;

import static com.fasterxml.jackson.databind.node.JsonNodeFactory.instance;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.DecimalNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TreeTraversingParser;
import java.io.IOException;
import java.lang.reflect.AnnotatedParameterizedType;
import java.lang.reflect.AnnotatedType;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;

/** From JSON to the generated types. */
final class JsonReading {
    private static final ObjectMapper EXACT = NimbusJson.mapper();

    private JsonReading() {}

    /** The value that the parser is at, with every digit of its numbers. */
    static JsonNode tree(JsonParser in) throws IOException {
        switch (in.currentToken()) {
            case START_OBJECT, FIELD_NAME, END_OBJECT:
                var object = instance.objectNode();
                var token = in.isExpectedStartObjectToken() ? in.nextToken() : in.currentToken();
                for (; token == JsonToken.FIELD_NAME; token = in.nextToken()) {
                    var key = in.currentName();
                    in.nextToken();
                    object.set(key, tree(in));
                }
                return object;
            case START_ARRAY:
                var array = instance.arrayNode();
                while (in.nextToken() != JsonToken.END_ARRAY) array.add(tree(in));
                return array;
            case VALUE_NUMBER_FLOAT:
                boolean isRounded = in instanceof TreeTraversingParser && in.getNumberType() != JsonParser.NumberType.BIG_DECIMAL;
                return isRounded ? instance.numberNode(in.getDoubleValue()) : new DecimalNode(in.getDecimalValue());
            case VALUE_NUMBER_INT: return instance.numberNode(in.getBigIntegerValue());
            case VALUE_TRUE, VALUE_FALSE: return instance.booleanNode(in.getBooleanValue());
            case VALUE_NULL: return instance.nullNode();
            default: return instance.textNode(in.getText());
        }
    }

    private static JsonNode parse(String json) {
        try {
            return EXACT.readTree(json);
        } catch (IOException failure) {
            throw new IllegalStateException(failure);
        }
    }

    static Object declared(JsonNode json, Class<?> type, String path) {
        if (type.isEnum()) return constant(json, type, path);
        if (type.isAnnotationPresent(NimbusJson.ReadAs.class)) {
            return record(json, type.getAnnotation(NimbusJson.ReadAs.class).value(), path);
        }
        if (type.isAnnotationPresent(NimbusJson.Variants.class)) return union(json, type, path);
        if (!type.isAnnotationPresent(NimbusJson.Variant.class)) return record(json, type, path);
        var variant = union(json, type.getDeclaringClass(), path);
        if (type.isInstance(variant)) return variant;
        throw JsonScalars.expected("the variant " + type.getSimpleName(), json, path);
    }

    private static Object value(JsonNode json, AnnotatedType type, String path) {
        if (json.isNull() && type.isAnnotationPresent(NimbusJson.Nullable.class)) return null;
        if (!(type instanceof AnnotatedParameterizedType generic)) {
            var plain = (Class<?>) type.getType();
            boolean isDeclared = plain.isRecord() || plain.isEnum() || plain.isInterface();
            return isDeclared ? declared(json, plain, path) : JsonScalars.read(json, type, path);
        }
        var arguments = generic.getAnnotatedActualTypeArguments();
        if (((ParameterizedType) type.getType()).getRawType() == List.class) {
            if (!json.isArray()) throw JsonScalars.expected("an array", json, path);
            var items = new ArrayList<Object>();
            for (var item : json) items.add(value(item, arguments[0], path + "[" + items.size() + "]"));
            return Collections.unmodifiableList(items);
        }
        if (!json.isObject()) throw JsonScalars.expected("an object", json, path);
        var entries = new LinkedHashMap<Object, Object>();
        for (var key : keys(json)) {
            var at = path + "." + key;
            entries.put(value(JsonScalars.key(key, arguments[0]), arguments[0], at), value(json.get(key), arguments[1], at));
        }
        return Collections.unmodifiableMap(entries);
    }

    private static Object record(JsonNode json, Class<?> type, String path) {
        var components = type.getRecordComponents();
        var values = new Object[components.length];
        if (type.isAnnotationPresent(NimbusJson.Transparent.class)) {
            values[0] = value(json, components[0].getAnnotatedType(), path);
        } else if (type.isAnnotationPresent(NimbusJson.AsArray.class)) {
            if (!json.isArray() || json.size() != values.length) throw JsonScalars.expected(values.length + " items", json, path);
            Arrays.setAll(values, i -> value(json.get(i), components[i].getAnnotatedType(), path + "[" + i + "]"));
        } else {
            if (!json.isObject()) throw JsonScalars.expected("an object", json, path);
            var fields = Arrays.stream(components).filter(each -> !each.isAnnotationPresent(NimbusJson.Rest.class)).toList();
            var found = new LinkedHashMap<RecordComponent, JsonNode>();
            var rest = instance.objectNode();
            for (var key : keys(json)) {
                var field = find(fields, NimbusJson::keys, key);
                if (field.isPresent()) found.put(field.get(), json.get(key));
                else if (!type.isAnnotationPresent(NimbusJson.Closed.class) || fields.size() < values.length) rest.set(key, json.get(key));
                else throw new NimbusJson.Mismatch(path + "." + key, "there is no such field");
            }
            Arrays.setAll(values, i -> {
                var fieldType = components[i].getAnnotatedType();
                if (!fields.contains(components[i])) return value(rest, fieldType, path);
                var at = path + "." + NimbusJson.keys(components[i])[0];
                if (found.containsKey(components[i])) return value(found.get(components[i]), fieldType, at);
                var absent = components[i].getAnnotation(NimbusJson.WhenAbsent.class);
                if (absent != null) return value(parse(absent.value()), fieldType, at);
                if (fieldType.isAnnotationPresent(NimbusJson.Nullable.class)) return null;
                throw new NimbusJson.Mismatch(at, "this required field is missing");
            });
        }
        try {
            return type.getConstructors()[0].newInstance(values);
        } catch (ReflectiveOperationException failure) {
            throw new IllegalStateException(failure);
        }
    }

    private static Object constant(JsonNode json, Class<?> type, String path) {
        List<?> all = List.of(type.getEnumConstants());
        boolean isNumbered = all.stream().anyMatch(each -> !NimbusJson.variant(each).number().isEmpty());
        if (json.isTextual() || isNumbered && json.isIntegralNumber()) {
            for (var each : all) {
                if (isNumbered && NimbusJson.variant(each).number().equals(json.asText())) return each;
            }
            var named = find(all, each -> NimbusJson.variant(each).name(), json.asText());
            if (named.isPresent()) return named.get();
            for (var each : all) {
                if (NimbusJson.variant(each).other()) return each;
            }
        }
        throw JsonScalars.expected("a value of " + type.getSimpleName(), json, path);
    }

    private static Object union(JsonNode json, Class<?> type, String path) {
        var union = type.getAnnotation(NimbusJson.Variants.class);
        var untagged = Arrays.stream(union.value()).filter(each -> variant(each).untagged()).toList();
        try {
            return tagged(json, type, union, path);
        } catch (NimbusJson.Mismatch mismatch) {
            if (untagged.isEmpty()) throw mismatch;
        }
        for (var candidate : untagged) {
            try {
                if (!variant(candidate).unit()) return record(json, candidate, path);
            } catch (NimbusJson.Mismatch mismatch) {
                // The next variant may fit.
            }
        }
        throw JsonScalars.expected("a variant of " + type.getSimpleName(), json, path);
    }

    private static Object tagged(JsonNode json, Class<?> type, NimbusJson.Variants union, String path) {
        String name = null;
        JsonNode data = instance.nullNode();
        if (union.tag().length > 0) {
            var key = find(keys(json), each -> new String[] {each}, union.tag()[0]);
            if (key.isPresent()) {
                var others = instance.objectNode().<ObjectNode>setAll((ObjectNode) json);
                name = others.remove(key.get()).textValue();
                data = others;
            }
        } else if (json.isObject() && json.size() == 1) {
            name = keys(json).get(0);
            data = json.get(name);
        } else {
            name = json.textValue();
        }
        var tagged = Arrays.stream(union.value()).filter(each -> !variant(each).untagged()).toList();
        var found = Optional.ofNullable(name)
                .flatMap(text -> find(tagged, each -> variant(each).name(), text)
                        .or(() -> tagged.stream().filter(each -> variant(each).other()).findFirst()))
                .orElseThrow(() -> JsonScalars.expected("a variant of " + type.getSimpleName(), json, path));
        return record(variant(found).unit() ? instance.objectNode() : data, found, union.tag().length > 0 ? path : path + "." + name);
    }

    private static NimbusJson.Variant variant(Class<?> type) {
        return type.getAnnotation(NimbusJson.Variant.class);
    }

    private static List<String> keys(JsonNode json) {
        var keys = new ArrayList<String>();
        json.fieldNames().forEachRemaining(keys::add);
        return keys;
    }

    /** The item that is spelled as {@code text}, or else one that is similar. */
    private static <T> Optional<T> find(List<T> items, Function<T, String[]> names, String text) {
        return items.stream().filter(item -> Arrays.asList(names.apply(item)).contains(text)).findFirst()
                .or(() -> items.stream()
                        .filter(item -> Arrays.stream(names.apply(item)).anyMatch(name -> fold(name).equals(fold(text))))
                        .findFirst());
    }

    private static String fold(String name) {
        return name.replace("_", "").replace("-", "").toLowerCase(Locale.ROOT);
    }
}
