// Exceptions, virtual calls and a coroutine, with no headers so that it compiles for any target.
namespace std {
template <class Result> struct coroutine_traits { using promise_type = Result::promise_type; };
template <class Promise = void> struct coroutine_handle {
  static coroutine_handle from_address(void *) noexcept;
  operator coroutine_handle<>() noexcept;
};
} // namespace std

struct Guard { Guard(); Guard(const Guard &); ~Guard(); int level; };
struct Shape { virtual int area(Guard) const = 0; };
struct Square : Shape { int area(Guard) const override; };
int Square::area(Guard guard) const { return guard.level; }
inline Guard shared;

int measure(const Shape &shape, int (Shape::*method)(Guard) const) {
  try {
    Guard guard;
    return (shape.*method)(guard) + shape.area(shared);
  } catch (int code) {
    if (code) throw;
  } catch (...) {
  }
  return *new int(0);
}

struct Pause {
  bool await_ready() noexcept;
  void await_suspend(std::coroutine_handle<>) noexcept;
  void await_resume() noexcept;
};
struct Task {
  struct promise_type {
    Task get_return_object() noexcept;
    Pause initial_suspend() noexcept;
    Pause final_suspend() noexcept;
    void return_void() noexcept;
    void unhandled_exception() noexcept;
  };
};
Task idle() { co_return; }
