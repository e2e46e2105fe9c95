#include <gmock/gmock.h>

int main(int argc, char** argv) {
  constexpr int allSkipped = 77;  // CTest then reports a skip, and not a pass.
  testing::InitGoogleMock(&argc, argv);
  const int status = RUN_ALL_TESTS();
  const testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  return status == 0 && tests.skipped_test_count() != 0 && tests.successful_test_count() == 0
             ? allSkipped
             : status;
}
