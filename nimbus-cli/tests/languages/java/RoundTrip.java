import com.acme.lab.billing.Money;
import com.acme.lab.types.*;
import com.acme.nimbus.generated.NimbusJson;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Callable;

/** Reads each fixture as its generated type, and writes it back. */
public class RoundTrip {
    static final ObjectMapper EXACT = NimbusJson.mapper();
    static final ObjectMapper PLAIN = new ObjectMapper();

    public static void main(String[] args) throws Exception {
        var contracts = contracts();
        new File("written").mkdir();
        for (var file : new File(args[0]).listFiles()) {
            var envelope = EXACT.readTree(file);
            var urns = envelope.get("messageType");
            Object message = PLAIN.readValue(envelope.get("message").toString(), contracts.get(urns.get(0).asText()));
            for (int position = 0; position < urns.size(); position++) {
                var type = contracts.get(urns.get(position).asText());
                var body = position == 0 ? message : throughInterface(message, type);
                var back = Map.of("messageType", type.getField("MESSAGE_TYPES").get(null), "message", body);
                PLAIN.writeValue(new File("written/" + position + "-" + file.getName()), back);
            }
        }

        // The types are what a programmer would expect, and not only something that survives the trip.
        var file = new File(args[0], "Lab.Types.Scalars.json");
        var scalars = EXACT.treeToValue(EXACT.readTree(file).get("message"), Scalars.class);
        check(scalars.ulong().toString(), "18446744073709551615");
        check(scalars.uint(), 4294967295L);
        check(scalars.amount(), new BigDecimal("7922816251426433759354395033.5"));
        check(scalars.at().getYear(), 9999);
        check(scalars.span(), Duration.ofNanos(100).multipliedBy(Long.MAX_VALUE));
        check(PLAIN.writeValueAsString(new Figure.Circle(new BigDecimal("1.50"))), "{\"kind\":\"Circle\",\"radius\":1.50}");
        check(PLAIN.writeValueAsString(Priority.LOW) + PLAIN.writeValueAsString(Carrier.ROYAL_MAIL), "-1\"royal-mail\"");
        check(PLAIN.readValue("99", Priority.class), Priority.UNKNOWN);
        check(PLAIN.readValue("\"ups\"", Carrier.class), Carrier.UNITED_PARCEL);
        check(PLAIN.readValue("{\"x\":1,\"kind\":\"Star\"}", Figure.class), new Figure.Unknown());
        check(PLAIN.readValue("{\"Amount\":\"19.90\",\"currency\":\"\"}", Money.class), new Money(new BigDecimal("19.90"), ""));

        refuse(() -> PLAIN.treeToValue(PLAIN.readTree(file).get("message"), Scalars.class), "$.amount: this decimal was rounded");
        refuse(() -> PLAIN.readValue("{\"amount\":1}", Money.class), "$.currency: this required field is missing");
        refuse(() -> PLAIN.readValue("{\"level\":1.5}", Strict.class), "$.level: expected");
        refuse(() -> PLAIN.readValue("{\"level\":1,\"more\":2}", Strict.class), "$.more: there is no such field");
        refuse(() -> PLAIN.writeValueAsString(new Strict((short) 256)), "$.level: 256 is not an unsigned number of 8 bits");
        refuse(() -> PLAIN.writeValueAsString(new Money(BigDecimal.ONE, null)), "$.currency: this must not be null");
        refuse(() -> PLAIN.writeValueAsString(new Money(new BigDecimal(0.1), "")), "does not fit a decimal");
    }

    static Map<String, Class<?>> contracts() throws Exception {
        var contracts = new HashMap<String, Class<?>>();
        for (var file : Files.walk(Path.of("src")).filter(Files::isRegularFile).toList()) {
            var type = Class.forName(file.toString().replaceAll("^src.|\\.java$", "").replace(File.separatorChar, '.'));
            for (var field : type.getDeclaredFields()) {
                if (field.getName().equals("MESSAGE_URN")) contracts.put((String) field.get(null), type);
            }
        }
        return contracts;
    }

    /** Only what the methods of a base's interface give. */
    static Object throughInterface(Object message, Class<?> base) throws Exception {
        var values = new HashMap<String, Object>();
        for (var method : base.getMethods()) values.put(method.getName(), method.invoke(message));
        return values;
    }

    static void check(Object found, Object expected) {
        if (!found.equals(expected)) throw new AssertionError("expected " + expected + ", found " + found);
    }

    static void refuse(Callable<?> action, String reason) throws Exception {
        try {
            throw new AssertionError("not refused: " + action.call());
        } catch (JsonMappingException refusal) {
            if (!refusal.getMessage().contains(reason)) throw refusal;
        }
    }
}
