std_msgs/Header header
string[] ids
