package nimbus.generated;

import static java.lang.annotation.ElementType.FIELD;
import static java.lang.annotation.ElementType.RECORD_COMPONENT;
import static java.lang.annotation.ElementType.TYPE;
import static java.lang.annotation.ElementType.TYPE_USE;
import static java.lang.annotation.RetentionPolicy.RUNTIME;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.BeanProperty;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonSerializer;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializerProvider;
import com.fasterxml.jackson.databind.deser.ContextualDeserializer;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.io.IOException;
import java.lang.annotation.Retention;
import java.lang.annotation.Target;
import java.lang.reflect.RecordComponent;
import java.util.List;

/**
 * Reads and writes the generated types as Rust does. Each type names the {@link Reader} and the
 * {@link Writer}, so no setting of an {@code ObjectMapper} changes its JSON.
 */
public final class NimbusJson {
    private NimbusJson() {}

    /** A mapper whose trees keep every digit of a decimal. Read envelopes into trees with this one. */
    public static ObjectMapper mapper() {
        return new ObjectMapper()
                .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
                .setNodeFactory(new JsonNodeFactory(true));
    }

    /** Reads a message as one of its base contracts. */
    public static <T> T view(Object message, Class<T> base) {
        return base.cast(JsonReading.declared(JsonWriting.declared(message, "$"), base, "$"));
    }

    /** The URNs of a contract. */
    public static List<String> urns(String... urns) {
        return List.of(urns);
    }

    /** May be null. Nothing else may. */
    @Retention(RUNTIME) @Target(TYPE_USE)
    public @interface Nullable {}

    /** An integer of this many bits that is never negative. */
    @Retention(RUNTIME) @Target(TYPE_USE)
    public @interface Unsigned { int value(); }

    /** A component's key, where that is not its name, and then its aliases. */
    @Retention(RUNTIME) @Target(RECORD_COMPONENT)
    public @interface Key { String[] value(); }

    /** Left out when it is null. */
    @Retention(RUNTIME) @Target(RECORD_COMPONENT)
    public @interface OmitNull {}

    /** The JSON that a missing key stands for. */
    @Retention(RUNTIME) @Target(RECORD_COMPONENT)
    public @interface WhenAbsent { String value(); }

    /** The map that holds every other key of the object. */
    @Retention(RUNTIME) @Target(RECORD_COMPONENT)
    public @interface Rest {}

    /** A record that refuses unknown keys. */
    @Retention(RUNTIME) @Target(TYPE)
    public @interface Closed {}

    /** A record that is written as an array of its components. */
    @Retention(RUNTIME) @Target(TYPE)
    public @interface AsArray {}

    /** A record that is written as its only component. */
    @Retention(RUNTIME) @Target(TYPE)
    public @interface Transparent {}

    /** The record that a base contract is read as. */
    @Retention(RUNTIME) @Target(TYPE)
    public @interface ReadAs { Class<?> value(); }

    /** A union's variants, in the order in which they are tried, and its tag if it has one. */
    @Retention(RUNTIME) @Target(TYPE)
    public @interface Variants { Class<?>[] value(); String[] tag() default {}; }

    /** A variant's name and then its aliases, and the number that it is written as if it is. */
    @Retention(RUNTIME) @Target({TYPE, FIELD})
    public @interface Variant {
        String[] name();
        String number() default "";
        boolean other() default false;
        boolean untagged() default false;
        boolean unit() default false;
    }

    /** Writes any generated type. */
    public static final class Writer extends JsonSerializer<Object> {
        @Override
        public void serialize(Object value, JsonGenerator out, SerializerProvider provider) throws IOException {
            try {
                JsonWriting.emit(JsonWriting.declared(value, "$"), out);
            } catch (Mismatch mismatch) {
                throw JsonMappingException.from(out, mismatch.getMessage());
            }
        }
    }

    /** Reads any generated type. */
    public static final class Reader extends JsonDeserializer<Object> implements ContextualDeserializer {
        private Class<?> type;

        @Override
        public JsonDeserializer<?> createContextual(DeserializationContext context, BeanProperty property) {
            var reader = new Reader();
            reader.type = context.getContextualType().getRawClass();
            return reader;
        }

        @Override
        public Object deserialize(JsonParser in, DeserializationContext context) throws IOException {
            try {
                return JsonReading.declared(JsonReading.tree(in), type, "$");
            } catch (Mismatch mismatch) {
                throw JsonMappingException.from(in, mismatch.getMessage());
            }
        }
    }

    static final class Mismatch extends IllegalArgumentException {
        private static final long serialVersionUID = 1;

        Mismatch(String path, String reason) {
            super("at " + path + ": " + reason);
        }
    }

    static String[] keys(RecordComponent component) {
        var key = component.getAnnotation(Key.class);
        return key == null ? new String[] {component.getName()} : key.value();
    }

    static Variant variant(Object constant) {
        var value = (Enum<?>) constant;
        try {
            return value.getDeclaringClass().getField(value.name()).getAnnotation(Variant.class);
        } catch (NoSuchFieldException impossible) {
            throw new IllegalStateException(impossible);
        }
    }
}
