// A pile of bodies with joints and a bullet, a game's listeners, and a step that runs out of memory.
#include <box2d/box2d.h>
#include <sys/resource.h>

#include <new>
#include <vector>

// It notes what happened, for the game to act on after the step.
struct Listener : b2ContactListener {
  std::vector<b2Body *> hit;
  int touching = 0;

  void BeginContact(b2Contact *contact) override {
    touching++;
    hit.push_back(contact->GetFixtureB()->GetBody());
  }
  void EndContact(b2Contact *) override { touching--; }
};

namespace {

struct Nearest : b2RayCastCallback {
  float ReportFixture(b2Fixture *, const b2Vec2 &, const b2Vec2 &, float fraction) override { return fraction; }
};

struct Counter : b2QueryCallback {
  int count = 0;
  bool ReportFixture(b2Fixture *) override { return ++count; }
};

b2Body *add(b2World &world, const b2Shape &shape, b2Vec2 position, b2BodyType type = b2_dynamicBody) {
  b2BodyDef definition;
  definition.type = type;
  definition.position = position;
  b2Body *body = world.CreateBody(&definition);
  body->CreateFixture(&shape, 1);
  return body;
}

void look_around(const b2World &world) {
  Nearest nearest;
  Counter counter;
  world.RayCast(&nearest, {-30, 10}, {30, -1});
  world.QueryAABB(&counter, {{-30, -1}, {30, 30}});
}

void play() {
  b2World world({0, -10});
  Listener listener;
  world.SetContactListener(&listener);
  b2EdgeShape floor;
  floor.SetTwoSided({-40, 0}, {40, 0});
  const b2Vec2 corners[] = {{-20, 0}, {-20, 30}, {20, 30}, {20, 0}};
  b2ChainShape walls;
  walls.CreateLoop(corners, 4);
  b2PolygonShape box;
  box.SetAsBox(0.5f, 0.5f);
  b2CircleShape ball;
  ball.m_radius = 0.5f;
  add(world, floor, {0, 0}, b2_staticBody)->CreateFixture(&walls, 0);

  std::vector<b2Body *> pile;
  for (int i = 0; i < 24; i++)
    pile.push_back(add(world, i % 3 ? static_cast<b2Shape &>(box) : ball, {i % 4 * 1.0f, i / 4 + 0.5f}));
  b2RevoluteJointDef hinge;
  hinge.Initialize(pile[0], pile[1], pile[0]->GetPosition());
  world.CreateJoint(&hinge);
  b2DistanceJointDef rod;
  rod.Initialize(pile[2], pile[7], pile[2]->GetPosition(), pile[7]->GetPosition());
  world.CreateJoint(&rod);
  b2Body *bullet = add(world, ball, {-15, 2});
  bullet->SetBullet(true);
  bullet->SetLinearVelocity({100, 0});

  for (int frame = 0; frame < 30; frame++) {
    world.Step(1 / 60.0f, 4, 2);
    look_around(world);
  }
  // So many moves between two steps outgrow the list of moved bodies.
  for (int move = 0; move < 100; move++) bullet->SetTransform({move % 2 * 10.0f, 20}, 0);
  bullet->ResetMassData();
  world.Dump();
  for (b2Body *body : pile) world.DestroyBody(body);
}

// An island this large outgrows the memory that a step has set aside.
void crowd() {
  b2World world({0, -10});
  b2CircleShape ball;
  ball.m_radius = 0.6f;
  for (int i = 0; i < 400; i++) add(world, ball, {i % 20 * 1.0f, i / 20 * 1.0f});
  world.Step(1 / 60.0f, 1, 1);
  look_around(world);
}

// The listener's list is full, and there is no room for a longer one.
bool runs_out_of_memory() {
  b2World world({0, -10});
  Listener listener;
  world.SetContactListener(&listener);
  b2CircleShape ball;
  ball.m_radius = 1;
  for (float x : {0, 1}) add(world, ball, {x, 0});
  listener.hit.resize(8 << 20);
  rlimit limit;
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = 2 * listener.hit.size() * sizeof(b2Body *);
  setrlimit(RLIMIT_AS, &limit);
  try {
    world.Step(1 / 60.0f, 1, 1);
  } catch (const std::bad_alloc &) {
    return true;
  }
  return false;
}

} // namespace

int main() {
  play();
  crowd();
  return !runs_out_of_memory();
}
