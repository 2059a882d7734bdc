import com.googlecode.objectify.annotation.*;

@Entity(name = "Vehicle")
public class Car {
  static final String MAKE = "make";
  @Id Long id;
  @Index String make;
  @Index int year;
  String colour;
}
