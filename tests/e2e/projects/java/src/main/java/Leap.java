class Leap {
  static boolean isLeap(int year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 4000 == 0);
  }
}
